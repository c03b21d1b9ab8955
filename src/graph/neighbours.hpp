#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/observer.hpp"
#include "matrix/data_matrix.hpp"

namespace ispnmf::graph {

enum class DistanceKind {
  kPoints,  ///< |a - b|
  kLines,   ///< min(|a - b|, |a + b|); for unit vectors, the nearest has the maximum |cosine|
};

/// One column per query with its k nearest neighbours, unsorted and excluding the query. Ties in distance are
/// resolved in favour of the lower index.
template <class T>
struct Neighbours {
  Matrix<Index> ids;
  Matrix<T> squared_distances;
};

/// From this process count on, sending samples only to where they are needed costs less than the ring.
inline constexpr int kMinRoutedProcessCount = 4;

/// A partition of the search space. Each sample belongs to one cell, and each query is compared with the
/// members of the cells that it probes.
struct SearchCells {
  Index cell_count = 0;
  std::vector<std::int32_t> cell_indices;  ///< the cell of each local sample
  bool is_exhaustive = true;               ///< if set, every query probes all cells and the search is exact

  /// If `is_exhaustive` is false, one bit set per cell, all of equal length. Bit j is set if local query j
  /// probes the cell.
  std::vector<std::uint64_t> probe_masks;

  std::span<const std::uint64_t> get_probe_masks(Index cell_index) const {
    const std::size_t mask_count = probe_masks.size() / cell_count;
    return std::span(probe_masks).subspan(cell_index * mask_count, mask_count);
  }

  /// Returns the local queries that probe any cell in `cell_range`.
  std::vector<Index> list_probing_queries(Range cell_range) const;

  /// Returns cells that every query probes. They serve only to divide an exact search into steps.
  static SearchCells make_exhaustive_cells(Index sample_count, Range local_samples);
};

/// Finds, for each local sample of `queries`, the k nearest `references` in the cells that it probes, which
/// must contain at least k samples. If both arguments are the same matrix, a query is excluded from its
/// neighbours. A step has a few cells, which bounds the additional
/// memory per process. Collective; checkpointed under `checkpoint_name`.
template <class T>
Neighbours<T> find_nearest_references(const matrix::DataMatrix<T>& references,
                                      const matrix::DataMatrix<T>& queries, Index k, const SearchCells& cells,
                                      Observer& observer, const std::string& checkpoint_name,
                                      DistanceKind distance_kind = DistanceKind::kPoints);

template <class T>
Neighbours<T> find_nearest_neighbours(const matrix::DataMatrix<T>& x, Index k, const SearchCells& cells,
                                      Observer& observer,
                                      DistanceKind distance_kind = DistanceKind::kPoints) {
  return find_nearest_references(x, x, k, cells, observer, "search", distance_kind);
}

/// Returns the exact neighbours of the local samples at the indices `queries`. Collective; costs about one
/// product with X per 32 queries.
template <class T>
Neighbours<T> find_exact_neighbours(const matrix::DataMatrix<T>& x, Index k, std::span<const Index> queries,
                                    DistanceKind distance_kind = DistanceKind::kPoints);

}  // namespace ispnmf::graph
