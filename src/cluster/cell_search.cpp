#include "cluster/cell_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/centres.hpp"
#include "cluster/kmeans.hpp"
#include "cluster/spatial_order.hpp"
#include "core/random.hpp"
#include "matrix/svd.hpp"
#include "parallel/fetch_records.hpp"

namespace ispnmf::cluster {
namespace {

constexpr Index kProjectionDimension = 48;
constexpr Index kLineProjectionDimension = 512;  // a union of many subspaces has a slowly decaying spectrum
constexpr Index kTrainingSamplesPerCell = 32;
constexpr Index kTestQueryCount = 384;  // gives a standard error of about 0.003 for the recall
constexpr double kTargetRecall = 0.97;
constexpr Index kMaxExactReferenceCount = 30000;

/// Returns the local indices in a random sample of about `sample_size` of all columns of `x`.
template <class T>
std::vector<Index> draw_sample(const matrix::DataMatrix<T>& x, Index sample_size, const Random& rng) {
  std::vector<Index> selected_indices;
  for (Index j = 0; j < x.get_local_samples().count; ++j) {
    if (rng.draw_index(x.get_sample_count(), x.get_local_samples().first + j) < sample_size)
      selected_indices.push_back(j);
  }
  return selected_indices;
}

/// Returns the number of nearest cells that a query must probe to reach `kTargetRecall`. Collective.
template <class T>
Index estimate_probe_count(const matrix::DataMatrix<T>& x, Index k, const graph::SearchCells& cells,
                           const Centres<T>& centres, const Matrix<T>& projected_points, std::uint64_t seed,
                           graph::DistanceKind distance_kind) {
  const std::vector<Index> queries =
      draw_sample(x, kTestQueryCount, Random(seed, RandomStreamId::kProbeSample));
  const Matrix<Index> exact_ids = graph::find_exact_neighbours(x, k, queries, distance_kind).ids;
  const Buffer<std::int32_t> neighbour_cells = parallel::fetch_records<std::int32_t>(
      x.get_comm(), cells.cell_indices, std::span(exact_ids.data(), exact_ids.size()));
  std::vector<Index> hit_counts(cells.cell_count);  // exact neighbours, by the distance rank of their cell
  centres.compute_distances(
      projected_points(Eigen::indexing::all, queries), {0, std::ssize(queries)},
      [&](Index q, const auto& distances) {
        for (Index e = 0; e < k; ++e)
          ++hit_counts[(distances.array() < distances[neighbour_cells[q * k + e]]).count()];
      });
  hit_counts = x.get_comm().reduce_sum(std::move(hit_counts));
  std::partial_sum(hit_counts.begin(), hit_counts.end(), hit_counts.begin());
  const auto required_hit_count =
      static_cast<Index>(std::ceil(kTargetRecall * static_cast<double>(hit_counts.back())));
  return std::ranges::lower_bound(hit_counts, required_hit_count) - hit_counts.begin() + 1;
}

/// Sets `cells.probe_masks` to the `probe_count` nearest cells of each query. The count is doubled until the
/// probed cells contain more than k samples. Collective.
template <class T>
void mark_probes(const parallel::Communicator& comm, Index k, Index probe_count, const Centres<T>& centres,
                 const Matrix<T>& projected_points, graph::SearchCells& cells) {
  std::vector<Index> cell_sizes(cells.cell_count);
  for (const std::int32_t cell_index : cells.cell_indices) ++cell_sizes[cell_index];
  cell_sizes = comm.reduce_sum(std::move(cell_sizes));
  const Index mask_count = ceil_div(projected_points.cols(), 64);
  cells.is_exhaustive = false;
  cells.probe_masks.assign(cells.cell_count * mask_count, 0);
  parallel::run_parallel_for(mask_count, 1, [&](Range mask_range) {
    std::vector<T> sorted_distances;
    const Range sample_range =
        Range{0, projected_points.cols()}.get_subrange(mask_range.first * 64, mask_range.count * 64);
    centres.compute_distances(projected_points, sample_range, [&](Index j, const auto& distances) {
      sorted_distances.assign(distances.begin(), distances.end());
      Index member_count = 0;
      for (Index requested_count = probe_count; member_count <= k;
           requested_count = std::min(2 * requested_count, cells.cell_count)) {
        std::ranges::nth_element(sorted_distances, sorted_distances.begin() + requested_count - 1);
        member_count = 0;
        for (Index cell_index = 0; cell_index < cells.cell_count; ++cell_index) {
          if (distances[cell_index] > sorted_distances[requested_count - 1]) continue;
          cells.probe_masks[cell_index * mask_count + j / 64] |= std::uint64_t{1} << j % 64;
          member_count += cell_sizes[cell_index];
        }
      }
    });
  });
}

/// Returns the fraction of `neighbours` that are no farther than the exact k-th neighbour, over a random
/// sample of queries. Collective.
template <class T>
double estimate_recall(const matrix::DataMatrix<T>& x, const graph::Neighbours<T>& neighbours,
                       std::uint64_t seed, graph::DistanceKind distance_kind) {
  const std::vector<Index> queries =
      draw_sample(x, kTestQueryCount, Random(seed, RandomStreamId::kRecallSample));
  const Matrix<T> exact_distances =
      graph::find_exact_neighbours(x, neighbours.ids.rows(), queries, distance_kind).squared_distances;
  Index hit_count = 0;
  for (Index q = 0; q < exact_distances.cols(); ++q) {
    hit_count +=
        (neighbours.squared_distances.col(queries[q]).array() <= exact_distances.col(q).maxCoeff()).count();
  }
  return static_cast<double>(x.get_comm().reduce_sum(hit_count)) /
         static_cast<double>(x.get_comm().reduce_sum(exact_distances.size()));
}

/// An index of k-means cells over the references, with a tuned probe count. Checkpointed under
/// `checkpoint_name`.
template <class T>
class CellIndex {
 public:
  CellIndex(Observer& observer, std::string checkpoint_name)
      : observer_(observer),
        checkpoint_name_(std::move(checkpoint_name)),
        checkpoint_scope_(observer, checkpoint_name_) {
    checkpoint_scope_.register_replicated("basis", basis_)
        .register_replicated("centres", centres_)
        .register_replicated("probes", probe_count_);
  }

  /// Returns the cell of each local sample of `x`, and sets `projected_points`. Collective.
  std::vector<std::int32_t> assign_cells(const matrix::DataMatrix<T>& x, std::uint64_t seed,
                                         bool ignores_sign, Matrix<T>& projected_points) {
    const Index cell_count = std::llround(std::sqrt(x.get_sample_count()));
    if (basis_.size() == 0) {
      basis_ = matrix::compute_leading_subspace(
          x,
          {std::min(ignores_sign ? kLineProjectionDimension : kProjectionDimension, x.get_feature_count()), 2,
           seed},
          observer_, checkpoint_name_ + "/subspace");
    }
    projected_points = matrix::compute_product<T>(basis_, x.get_local_block());
    if (centres_.size() == 0) {
      const auto training_indices =
          draw_sample(x, kTrainingSamplesPerCell * cell_count, Random(seed, RandomStreamId::kCellSample));
      centres_ = run_kmeans<T>(
          x.get_comm(), projected_points(Eigen::indexing::all, training_indices),
          {.cluster_count = cell_count, .restart_count = 1, .max_iteration_count = 12, .seed = seed},
          observer_, checkpoint_name_ + "/kmeans");
      centres_ =
          centres_(Eigen::indexing::all, compute_spatial_order(centres_.template cast<double>())).eval();
    }
    return Centres<T>(centres_, ignores_sign).assign_labels(projected_points);
  }

  /// Assigns the samples of `x` to cells, and selects the cells that each of the `queries` probes.
  /// Collective.
  graph::SearchCells build_cells(const matrix::DataMatrix<T>& x, const matrix::DataMatrix<T>& queries,
                                 Index k, std::uint64_t seed, graph::DistanceKind distance_kind) {
    const bool ignores_sign = distance_kind == graph::DistanceKind::kLines;
    Matrix<T> projected_points;
    graph::SearchCells cells;
    cells.cell_indices = assign_cells(x, seed, ignores_sign, projected_points);
    cells.cell_count = centres_.cols();
    const Centres<T> centres(centres_, ignores_sign);
    if (probe_count_ == 0)
      probe_count_ = estimate_probe_count(x, k, cells, centres, projected_points, seed, distance_kind);
    if (&queries != &x) projected_points = matrix::compute_product<T>(basis_, queries.get_local_block());
    mark_probes(x.get_comm(), k, probe_count_, centres, projected_points, cells);
    return cells;
  }

 private:
  Observer& observer_;
  std::string checkpoint_name_;
  Matrix<T> basis_;
  Matrix<T> centres_;
  Index probe_count_ = 0;
  CheckpointScope checkpoint_scope_;
};

}  // namespace

template <class T>
ApproximateNeighbours<T> find_approximate_neighbours(const matrix::DataMatrix<T>& x, Index k,
                                                     std::uint64_t seed, Observer& observer,
                                                     graph::DistanceKind distance_kind) {
  CellIndex<T> search_index(observer, "cells");
  const graph::SearchCells cells = search_index.build_cells(x, x, k, seed, distance_kind);
  ApproximateNeighbours<T> result{graph::find_nearest_neighbours(x, k, cells, observer, distance_kind), 1,
                                  Matrix<std::int32_t>(1, x.get_local_samples().count)};
  std::ranges::copy(cells.cell_indices, result.region_indices.data());
  result.recall = estimate_recall(x, result.neighbours, seed, distance_kind);
  return result;
}

template <class T>
std::vector<std::int32_t> find_regions(const matrix::DataMatrix<T>& x, std::uint64_t seed) {
  Observer null_observer;
  Matrix<T> projected_points;
  return CellIndex<T>(null_observer, "").assign_cells(x, seed, /*ignores_sign=*/false, projected_points);
}

template <class T>
graph::Neighbours<T> find_reference_neighbours(const matrix::DataMatrix<T>& references,
                                               const matrix::DataMatrix<T>& queries, Index k,
                                               Observer& observer, const std::string& checkpoint_name) {
  CellIndex<T> search_index(observer, checkpoint_name + "/cells");
  const graph::SearchCells cells =
      references.get_sample_count() <= kMaxExactReferenceCount
          ? graph::SearchCells::make_exhaustive_cells(references.get_sample_count(),
                                                      references.get_local_samples())
          : search_index.build_cells(references, queries, k, 0, graph::DistanceKind::kPoints);
  return graph::find_nearest_references(references, queries, k, cells, observer, checkpoint_name);
}

#define ISPNMF_INSTANTIATE(T)                                                                   \
  template ApproximateNeighbours<T> find_approximate_neighbours(                                \
      const matrix::DataMatrix<T>&, Index, std::uint64_t, Observer&, graph::DistanceKind);      \
  template std::vector<std::int32_t> find_regions(const matrix::DataMatrix<T>&, std::uint64_t); \
  template graph::Neighbours<T> find_reference_neighbours(                                      \
      const matrix::DataMatrix<T>&, const matrix::DataMatrix<T>&, Index, Observer&, const std::string&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::cluster
