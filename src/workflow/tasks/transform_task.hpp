#pragma once

#include "workflow/tasks/entry_weights.hpp"
#include "workflow/tasks/model_task.hpp"

namespace ispnmf::workflow {

/// Projects new samples under a model, and assigns them to its clusters.
template <class T>
class TransformTask : public ModelTask<T> {
 public:
  TransformTask(const Factorization<T>& model, ModelMetadata metadata, WeightsInput weights)
      : ModelTask<T>(model, std::move(metadata), model.options.preprocess == Preprocess::kTfidf),
        weights_input_(std::move(weights)) {}

  std::string get_command_name() const override { return "transform"; }
  JobRequirements plan_job(const JobContext& job, models::BlockShape local_shape) override;
  preprocess::PreprocessedData<T> preprocess_input(const JobContext& job, matrix::ColumnBlock<T> local_block,
                                                   std::string& input_fingerprint) override;
  Attributes resolve_options(const JobContext& job, const preprocess::PreprocessedData<T>& data) override;
  void compute_result(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                      Observer& observer) override;
  ResultData collect_result(const JobContext& /*job*/,
                            const preprocess::PreprocessedData<T>& /*data*/) override {
    return result_;
  }

 protected:
  /// Adds to `result`, which has the projection. The projection stays in the checkpoints while this runs.
  virtual void score_projection(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                                const Projection<T>& projection, Observer& observer, ResultData& result);

 private:
  /// Hashes the model's values, and the set of its features that the input has. Collective.
  std::string compute_model_fingerprint(const parallel::Communicator& comm) const;

  WeightsInput weights_input_;
  Attributes identity_;
  ResultData result_;
};

}  // namespace ispnmf::workflow
