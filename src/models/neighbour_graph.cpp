#include "models/neighbour_graph.hpp"

#include "cluster/batch_alignment.hpp"
#include "cluster/cell_search.hpp"
#include "graph/affinity.hpp"
#include "matrix/from_eigen.hpp"
#include "matrix/svd.hpp"
#include "models/initialization.hpp"

namespace ispnmf::models {
namespace {

constexpr Index kBatchComponentCount = 30;
constexpr Index kPowerIterationCount = 6;  // the spectrum of noisy data decays slowly

/// Returns the local samples' coordinates on at most `component_count` principal axes. Collective and
/// resumable.
template <class T>
Matrix<T> compute_principal_components(const matrix::DataMatrix<T>& x, Index component_count,
                                       std::uint64_t seed, Observer& observer) {
  component_count = std::min({component_count, x.get_feature_count(), x.get_sample_count()});
  const Index dimension =
      choose_sketch_dimension(component_count, x.get_feature_count(), x.get_sample_count());
  const Matrix<T> basis = matrix::compute_leading_subspace(x, {dimension, kPowerIterationCount, seed},
                                                           observer, "components/svd");
  Matrix<T> coordinates = matrix::compute_product<T>(basis, x.get_local_block());
  coordinates.colwise() -= Vector<T>(
      (basis.template cast<double>() * x.get_feature_sums() / static_cast<double>(x.get_sample_count()))
          .template cast<T>());
  const matrix::EigenDecomposition axes = matrix::compute_eigendecomposition(
      x.get_comm(), x.get_comm().reduce_sum(matrix::compute_gram<T>(coordinates)));
  return matrix::compute_product<T>(Matrix<T>(axes.eigenvectors.topRows(component_count).cast<T>()),
                                    coordinates);
}

}  // namespace

template <class T>
NeighbourGraph<T>::NeighbourGraph(const matrix::DataMatrix<T>& x, const FitOptions& options,
                                  Observer& observer, SampleBatches batches)
    : x_(x),
      batches_(std::move(batches)),
      options_(options),
      observer_(observer),
      recall_scope_(observer, "structure"),
      graph_scope_(observer, "graph", CheckpointScope::Kind::kWriteOnce) {
  recall_scope_.register_replicated("recall", recall_);
  graph_scope_.register_partitioned("ids", neighbours_.ids)
      .register_partitioned("distances", neighbours_.squared_distances);
  graph_scope_.register_partitioned("regions", regions_);
  graph_scope_.register_replicated("recall", recall_);  // either checkpoint file may exist without the other
  if (batches_.names.empty()) return;
  recall_scope_.register_replicated("unaligned_batches", unaligned_batch_count_);
  graph_scope_.register_replicated("unaligned_batches", unaligned_batch_count_);
}

template <class T>
void NeighbourGraph<T>::search_neighbours(Index k) {
  observer_.start_phase("neighbours");
  const bool has_batches = !batches_.names.empty();
  const auto component_count =
      get_attribute<Index>(options_.parameters, "neighbour-pcs", has_batches ? kBatchComponentCount : 0);
  if (component_count == 0) return search_points(x_, k);

  Matrix<T> directions;
  CheckpointScope checkpoint_scope(observer_, "components");
  if (!checkpoint_scope.register_partitioned("directions", directions).is_restored()) {
    directions = compute_principal_components(x_, component_count, options_.seed, observer_);
    if (has_batches) {
      const Vector<double> shift_weights =
          get_attribute<std::string>(options_.parameters, "align-batches") == "yes"
              ? Vector<double>(Vector<double>::Ones(batches_.get_batch_count()))
              : cluster::compute_shift_weights(x_.get_comm(), directions, batches_.indices,
                                               batches_.get_batch_count());
      unaligned_batch_count_ = (shift_weights.array() < 1).count();
      directions =
          cluster::align_batches(x_.get_comm(), directions, batches_.indices, shift_weights, options_.seed);
    }
    for (auto direction : directions.colwise()) direction.normalize();
  }
  search_points({x_.get_comm(), matrix::copy_columns(directions)}, k);
}

template <class T>
void NeighbourGraph<T>::search_points(const matrix::DataMatrix<T>& points, Index k) {
  if (options_.neighbours == NeighbourSearch::kApproximate && k > 0) {
    auto search_result = cluster::find_approximate_neighbours(points, k, options_.seed, observer_);
    neighbours_ = std::move(search_result.neighbours);
    regions_ = std::move(search_result.region_indices);
    recall_ = search_result.recall;
  } else {
    neighbours_ = graph::find_nearest_neighbours(
        points, k, graph::SearchCells::make_exhaustive_cells(x_.get_sample_count(), x_.get_local_samples()),
        observer_);
    regions_.setZero(1, x_.get_local_samples().count);
  }
}

template <class T>
void NeighbourGraph<T>::build_edges() {
  const bool uses_gaussian_weights = options_.perplexity.has_value();
  const Index k = std::min(x_.get_sample_count() - 1,
                           uses_gaussian_weights ? static_cast<Index>(3 * options_.perplexity.value())
                                                 : options_.graph_neighbours.value());
  if (!graph_scope_.is_restored()) search_neighbours(k);
  graph_scope_.mark_complete();

  observer_.start_phase("affinities");
  // With exact pairs, all of the embedding passes through every process in any case.
  const bool uses_halo = options_.pairs != Pairs::kExact &&
                         x_.get_comm().get_size() >= graph::kMinRoutedProcessCount &&
                         x_.get_sample_count() <= INT32_MAX;
  const std::vector<std::int32_t> region_indices =
      uses_halo && options_.neighbours == NeighbourSearch::kExact
          ? cluster::find_regions(x_, options_.seed)
          : std::vector(regions_.data(), regions_.data() + regions_.size());
  // p_ij = (p(j|i) + p(i|j)) / 2n
  Matrix<T> weights = uses_gaussian_weights ? graph::compute_conditional_probabilities(
                                                  neighbours_.squared_distances, *options_.perplexity)
                                            : Matrix<T>::Ones(k, neighbours_.ids.cols());
  edges_ = graph::EdgeSet<T>(x_.get_comm(), x_.get_sample_partition(), neighbours_.ids, std::move(weights),
                             0.5 / static_cast<double>(uses_gaussian_weights ? x_.get_sample_count() : k),
                             region_indices, uses_halo ? graph::EdgeLayout::kHalo : graph::EdgeLayout::kRing);
}

template class NeighbourGraph<float>;
template class NeighbourGraph<double>;

}  // namespace ispnmf::models
