#include <format>

#include "core/grouping.hpp"
#include "models/subspace/clustering.hpp"
#include "models/subspace/options.hpp"
#include "models/subspace/resolve.hpp"
#include "models/subspace/serialization.hpp"
#include "parallel/threads.hpp"
#include "parallel/transfer.hpp"
#include "workflow/preprocess_input.hpp"
#include "workflow/tasks/result_parts.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::workflow {
namespace {

/// Returns the indices of the 12 samples with the highest scores, in descending order of score. Collective.
std::vector<Index> find_top_outliers(const parallel::Communicator& comm,
                                     std::span<const double> local_scores) {
  const Buffer<double> scores = parallel::gather_to_root(comm, local_scores);
  std::vector<Index> top_indices(std::min<std::size_t>(12, scores.size()));
  const auto get_sort_key = [&](Index sample_index) {
    return std::pair(-scores[sample_index], sample_index);
  };
  std::ranges::partial_sort_copy(make_indices(std::ssize(scores)), top_indices, {}, get_sort_key,
                                 get_sort_key);
  comm.broadcast_value(top_indices);
  return top_indices;
}

template <class T>
class SubspaceTask final : public Task<T> {
 public:
  explicit SubspaceTask(SubspaceOptions options) : requested_options_(std::move(options)) {}

  std::string get_command_name() const override { return "subspace"; }

  JobRequirements plan_job(const JobContext& job, models::BlockShape local_shape) override {
    job.comm.run_and_propagate_errors([&] {
      options_ =
          subspace::resolve_options(requested_options_, local_shape.feature_count, job.metadata.sample_count);
    });
    return {subspace::estimate_memory(options_, local_shape, parallel::get_thread_count()),
            subspace::get_input_constraints(options_), options_.preprocess};
  }

  preprocess::PreprocessedData<T> preprocess_input(const JobContext& job, matrix::ColumnBlock<T> local_block,
                                                   std::string& /*input_fingerprint*/) override {
    return preprocess_job_input(job, std::move(local_block), subspace::make_preprocessing_options(options_));
  }

  Attributes resolve_options(const JobContext& job, const preprocess::PreprocessedData<T>& data) override {
    options_ = subspace::resolve_options(requested_options_, data.x.get_feature_count(),
                                         data.count_unfiltered_samples());
    job.log_info(std::format("Clustering by {} with K = {} and lambda {:g}",
                             subspace::get_method_name(options_.method), options_.clusters,
                             options_.lambda.value()));
    Attributes identity = subspace::encode_subspace_identity(options_);
    identity["precision"] = get_precision_name<T>();
    return identity;
  }

  bool should_continue_iterating(const JobContext& job, const ResultHeader& result) const override {
    const bool should_continue = subspace::is_iterative(options_.method) &&
                                 options_.max_iter > get_attribute<Index>(result.root, "iterations") &&
                                 options_.tol <= get_attribute<double>(result.root, "residual");
    if (should_continue)
      job.log_info("  a result does not store the iterates, so its iterations are repeated");
    return should_continue;
  }

  void compute_result(const JobContext& /*job*/, const preprocess::PreprocessedData<T>& data,
                      Observer& observer) override {
    clustering_.emplace(data, options_, observer);
    clustering_->run_clustering();
  }

  ResultData collect_result(const JobContext& job, const preprocess::PreprocessedData<T>& data) override {
    ResultData result = subspace::encode_clustering(clustering_.value().build_result());
    if (!result.arrays.contains("outlier_score")) return result;
    const std::vector<Index> outlier_indices =
        find_top_outliers(job.comm, result.arrays.at("outlier_score").get_values<double>());
    result.attributes["/"]["top_outliers"] = outlier_indices;
    add_cluster_scores(job, result);
    add_examples(job, data, outlier_indices, result);
    return result;
  }

  void release_state() override { clustering_.reset(); }

 private:
  SubspaceOptions requested_options_;
  SubspaceOptions options_;
  std::optional<subspace::Clustering<T>> clustering_;
};

}  // namespace

template <class T>
std::unique_ptr<Task<T>> make_subspace_task(SubspaceOptions options) {
  return std::make_unique<SubspaceTask<T>>(std::move(options));
}

template std::unique_ptr<Task<float>> make_subspace_task(SubspaceOptions);
template std::unique_ptr<Task<double>> make_subspace_task(SubspaceOptions);

}  // namespace ispnmf::workflow
