#include <format>

#include "models/serialization.hpp"
#include "parallel/threads.hpp"
#include "workflow/preprocess_input.hpp"
#include "workflow/tasks/result_parts.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::workflow {
namespace {

/// Returns the consensus of every rank, with that of the recommended rank as the model.
template <class T>
ResultData encode_consensus(const analysis::RankSweep<T>& sweep) {
  const analysis::SweepTable table = sweep.build_table();
  auto [model, relative_error] = sweep.build_model(table.recommend_rank().value());
  ResultData result = models::encode_model(std::move(model));
  result.attributes["/"].erase("iterations");
  result.attributes["/"]["relative_error"] = relative_error;
  for (const Index rank : table.rank) {
    const Matrix<T> w = sweep.get_consensus_basis(rank);
    if (w.size() == 0) continue;
    result.arrays[std::format("consensus/{}/W", rank)] = make_array(Matrix<T>(w.transpose()));
    result.arrays[std::format("consensus/{}/clusters", rank)] =
        make_array(sweep.get_clusters(rank), Distribution::kPartitionedBySample);
  }
  analysis::save_sweep_table(table, result);
  return result;
}

template <class T>
class RankTask final : public Task<T> {
 public:
  RankTask(analysis::SweepOptions options, WeightsInput weights)
      : requested_options_(std::move(options)), weights_(std::move(weights)) {
    requested_options_.is_weighted = weights_.is_given();
  }

  std::string get_command_name() const override { return "rank"; }

  JobRequirements plan_job(const JobContext& job, models::BlockShape local_shape) override {
    options_ =
        analysis::resolve_options(requested_options_, local_shape.feature_count, job.metadata.sample_count);
    local_shape.is_weighted = options_.is_weighted;
    matrix::InputConstraints constraints = models::get_input_constraints(options_.fit);
    constraints.allows_negative |= accepts_negative_measurements(options_.fit, weights_.are_uncertainties);
    return {analysis::estimate_memory(options_, local_shape, job.metadata.sample_count,
                                      parallel::get_thread_count()),
            constraints, options_.fit.preprocess};
  }

  preprocess::PreprocessedData<T> preprocess_input(const JobContext& job, matrix::ColumnBlock<T> local_block,
                                                   std::string& /*input_fingerprint*/) override {
    std::vector<T> entry_weights;
    if (weights_.is_given())
      entry_weights = read_entry_weights(job, weights_, local_block, weights_identity_);
    return preprocess_job_input(job, std::move(local_block),
                                models::make_preprocessing_options(options_.fit, options_.is_weighted),
                                std::move(entry_weights));
  }

  Attributes resolve_options(const JobContext& /*job*/,
                             const preprocess::PreprocessedData<T>& data) override {
    options_ = analysis::resolve_options(requested_options_, data.x.get_feature_count(),
                                         data.count_unfiltered_samples());
    Attributes identity = analysis::encode_rank_identity(options_);
    identity["precision"] = get_precision_name<T>();
    identity.insert_range(weights_identity_);
    return identity;
  }

  std::string describe_position(const Attributes& root) const override {
    return std::format("{} fits", get_attribute<Index>(root, "fits"));
  }

  void compute_result(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                      Observer& observer) override {
    job.log_info(std::format("Running {} fits of plain NMF, {} for each rank",
                             std::ssize(options_.ranks) * options_.restart_count, options_.restart_count));
    sweep_.emplace(data, options_, observer);
    sweep_->run_fits();
    observer.start_phase("consensus");
    result_ = encode_consensus(*sweep_);
    add_cluster_scores(job, result_);
    add_examples(job, data, select_example_indices(job.metadata.sample_count), result_);
    sweep_.reset();  // a finished sweep cannot be continued, so its result stores no state
  }

  ResultData collect_result(const JobContext& /*job*/,
                            const preprocess::PreprocessedData<T>& /*data*/) override {
    ResultData result = result_;
    if (sweep_) analysis::save_sweep_table(sweep_->build_table(), result);
    return result;
  }

  void release_state() override { sweep_.reset(); }

 private:
  analysis::SweepOptions requested_options_;
  WeightsInput weights_;
  Attributes weights_identity_{{"weights", ""}, {"uncertainties", ""}};
  analysis::SweepOptions options_;
  std::optional<analysis::RankSweep<T>> sweep_;
  ResultData result_;
};

}  // namespace

template <class T>
std::unique_ptr<Task<T>> make_rank_task(analysis::SweepOptions options, WeightsInput weights) {
  return std::make_unique<RankTask<T>>(std::move(options), std::move(weights));
}

template std::unique_ptr<Task<float>> make_rank_task(analysis::SweepOptions, WeightsInput);
template std::unique_ptr<Task<double>> make_rank_task(analysis::SweepOptions, WeightsInput);

}  // namespace ispnmf::workflow
