#include "models/subspace/clustering.hpp"

#include <format>
#include <ranges>

#include "models/subspace/outliers.hpp"

namespace ispnmf::subspace {

template <class T>
Clustering<T>::Clustering(const preprocess::PreprocessedData<T>& data, const SubspaceOptions& options,
                          Observer& observer)
    : data_(data), options_(options), observer_(observer), iterations_(options_, observer) {
  if (data.x.get_sample_count() < 2)
    throw InputError(
        std::format("subspace clustering requires at least 2 samples that are not all zero, got {}",
                    data.x.get_sample_count()));
  if (options.clusters > data.x.get_sample_count()) {
    throw OptionError("clusters", std::format("is {}, but only {} samples are not all zero", options.clusters,
                                              data.x.get_sample_count()));
  }
}

template <class T>
void Clustering<T>::run_clustering() {
  // The checkpoint scope ends with this call, so a result file contains no solver state.
  CheckpointScope checkpoint_scope(observer_, "subspace");
  iterations_.register_checkpoint_variables(checkpoint_scope);
  checkpoint_scope.register_partitioned("strangeness", output_.outlier_statistics)
      .register_replicated("rank", output_.representation_rank);
  checkpoint_scope.register_partitioned("ids", output_.affinity.ids)
      .register_partitioned("weights", output_.affinity.weights)
      .register_replicated("recall", output_.affinity.recall);
  if (output_.affinity.ids.rows() == 0)
    find_method<T>(options_.method).compute_affinity(data_.x, options_, iterations_, observer_, output_);
  require_edges();
  observer_.start_phase("clusters");
  cut_ = cluster::compute_normalized_cut(data_.x.get_comm(), data_.x.get_sample_partition(),
                                         output_.affinity.ids, output_.affinity.weights,
                                         {options_.clusters, options_.seed}, observer_);
  outlier_scores_ = compute_outlier_scores(data_, output_.outlier_statistics, output_.affinity,
                                           options_.normalize == Normalize::kNone);
}

template <class T>
void Clustering<T>::require_edges() const {
  if (options_.clusters == 1 ||
      data_.x.get_comm().reduce_any((output_.affinity.weights.array() > T{1e-16}).any()))
    return;
  throw InputError(
      "the affinity graph has no edges, because every representation coefficient is zero; unless the samples "
      "are mutually orthogonal, try a higher --lambda or --max-iter");
}

template <class T>
SubspaceClustering<T> Clustering<T>::build_result() const {
  SubspaceClustering<T> result;
  result.options = options_;
  iterations_.fill_summary(result);
  result.rank = output_.representation_rank;
  result.neighbour_recall = output_.affinity.recall;
  result.eigengap = cut_.eigengap;
  result.disconnected = cut_.is_disconnected;
  result.empty_samples = data_.count_empty_samples();
  if (cut_.embedding.rows() == 0) return result;

  result.clusters = data_.expand_to_input_samples(cut_.clusters);
  result.outlier_score.assign(data_.count_local_inputs(), 0);
  result.embedding.setZero(options_.clusters, data_.count_local_inputs());
  result.embedding(Eigen::indexing::all, data_.retained_indices) = cut_.embedding;
  for (const auto [j, sample_index] : std::views::enumerate(data_.retained_indices))
    result.outlier_score[sample_index] = outlier_scores_[j];
  return result;
}

template class Clustering<float>;
template class Clustering<double>;

}  // namespace ispnmf::subspace
