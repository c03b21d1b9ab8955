#pragma once

#include "analysis/project.hpp"
#include "workflow/task.hpp"

namespace ispnmf::workflow {

/// What a result holds besides its Factorization. Only process 0 holds the lists.
struct ModelMetadata {
  std::string path = {};  ///< empty for a model in memory
  Attributes root = {};
  Attributes options = {};
  Annotations annotations = {};
  List component_names = {};

  /// Returns "the model", followed by its path if it has one.
  std::string describe_model() const { return path.empty() ? "the model" : "the model " + path; }
};

/// The base of the tasks that apply a fitted model to new samples. It aligns the input's features with the
/// model's, by name if both have names and otherwise by index, and repeats the model's preprocessing.
template <class T>
class ModelTask : public Task<T> {
 public:
  JobRequirements plan_job(const JobContext& job, models::BlockShape local_shape) override;
  preprocess::PreprocessedData<T> preprocess_input(const JobContext& job, matrix::ColumnBlock<T> local_block,
                                                   std::string& input_fingerprint) override;

 protected:
  /// With `treats_absent_as_zero`, as for term counts, a model feature absent from the input is zero.
  /// Otherwise it is unobserved.
  ModelTask(const Factorization<T>& model, ModelMetadata metadata, bool treats_absent_as_zero)
      : model_(model), metadata_(std::move(metadata)), treats_absent_as_zero_(treats_absent_as_zero) {}

  /// Aligns the features, and repeats the model's preprocessing steps. Collective.
  preprocess::PreprocessedData<T> apply_preprocessing(const JobContext& job,
                                                      matrix::ColumnBlock<T> local_block,
                                                      std::string& input_fingerprint,
                                                      std::optional<std::vector<T>> weights) const;

  const Factorization<T>& model_;
  ModelMetadata metadata_;
  bool treats_absent_as_zero_;

  // Set by `plan_job`.
  preprocess::FeatureAlignment alignment_;
  Index shared_feature_count_ = 0;
  Index model_sample_count_ = 0;

 private:
  /// These describe the features of the fit's input, of which W may have only a selection.
  Index count_input_features() const;
  List get_input_feature_names() const;

  void report_feature_overlap(const JobContext& job) const;
};

}  // namespace ispnmf::workflow
