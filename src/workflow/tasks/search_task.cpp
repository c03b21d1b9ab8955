#include <format>

#include "analysis/retrieval.hpp"
#include "parallel/transfer.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::workflow {
namespace {

constexpr Index kMaxTotalHitCount = 10'000'000;

template <class T>
class SearchTask final : public ModelTask<T> {
 public:
  SearchTask(const Factorization<T>& model, ModelMetadata metadata, Index max_hit_count)
      : ModelTask<T>(model, std::move(metadata), /*treats_absent_as_zero=*/true), hit_count_(max_hit_count) {}

  std::string get_command_name() const override { return "search"; }

  JobRequirements plan_job(const JobContext& job, models::BlockShape local_shape) override {
    JobRequirements requirements = ModelTask<T>::plan_job(job, local_shape);
    hit_count_ = std::min(hit_count_, this->model_sample_count_);
    if (job.metadata.sample_count * hit_count_ > kMaxTotalHitCount) {
      throw InputError(
          std::format("{} queries with {} documents each exceed the limit of {} hits; lower --top",
                      job.metadata.sample_count, hit_count_, format_count(kMaxTotalHitCount)));
    }
    // No loss is evaluated on a query, so zeros are valid under any model.
    requirements.input_constraints.allows_zero = requirements.input_constraints.allows_absent = true;
    return requirements;
  }

  Attributes resolve_options(const JobContext& /*job*/,
                             const preprocess::PreprocessedData<T>& /*data*/) override {
    return {{"top", hit_count_}};
  }

  void compute_result(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                      Observer& /*observer*/) override {
    const analysis::SearchHits hits = analysis::retrieve_documents(this->model_, data.x, hit_count_);
    result_.arrays["hits/samples"] = gather_hits<Index>(data, hits.documents, -1);
    result_.arrays["hits/scores"] = gather_hits<double>(data, hits.cosines, 0);
    result_.lists["hits/sample_names"] = std::move(this->metadata_.annotations.sample_names);
    result_.attributes["/"] = {{"model_path", this->metadata_.path},
                               {"input_features", job.metadata.feature_count}};
  }

  ResultData collect_result(const JobContext& /*job*/,
                            const preprocess::PreprocessedData<T>& /*data*/) override {
    return std::move(result_);
  }

 private:
  /// Returns one row per query on process 0. An all-zero query has `fill_value`. Collective.
  template <class V>
  NumericArray gather_hits(const preprocess::PreprocessedData<T>& data, const Matrix<V>& retained_hits,
                           V fill_value) const {
    Matrix<V> local_hits = Matrix<V>::Constant(hit_count_, data.count_local_inputs(), fill_value);
    local_hits(Eigen::indexing::all, data.retained_indices) = retained_hits;
    NumericArray array = make_array(
        parallel::gather_to_root<V>(data.x.get_comm(), std::span(local_hits.data(), local_hits.size())),
        Distribution::kPartitionedBySample);
    array.dimension_count = 2;
    array.row_count /= hit_count_;
    array.column_count = hit_count_;
    return array;
  }

  Index hit_count_;
  ResultData result_;
};

}  // namespace

template <class T>
std::unique_ptr<Task<T>> make_search_task(const Factorization<T>& model, ModelMetadata metadata,
                                          Index max_hit_count) {
  return std::make_unique<SearchTask<T>>(model, std::move(metadata), max_hit_count);
}

template std::unique_ptr<Task<float>> make_search_task(const Factorization<float>&, ModelMetadata, Index);
template std::unique_ptr<Task<double>> make_search_task(const Factorization<double>&, ModelMetadata, Index);

}  // namespace ispnmf::workflow
