#pragma once

#include <span>

#include "cpu/operations.hpp"

/// The inner loop of the neighbour search, which compares a tile of queries with a range of candidates.
namespace ispnmf::cpu {

/// The workspace of one thread. Queries are stored densely, one per SIMD lane, so that both dense and sparse
/// candidates use the product kernels.
template <class T>
class CandidateScanner {
 public:
  /// Returns the maximum query count per tile, chosen so that a tile fits in the L2 cache.
  static constexpr Index get_tile_width(bool is_sparse) { return is_sparse ? 32 : 48; }

  /// Updates the heaps in `result_columns` with the candidates in `member_range`. The query of column c is
  /// sample query_indices[c] of `queries`.
  void scan_candidates(const backend::QueryBlock<T>& queries, std::span<const Index> query_indices,
                       std::span<const Index> result_columns, const backend::CandidateBlock<T>& candidates,
                       Range member_range, const backend::NeighbourHeaps<T>& heaps);

 private:
  void write_query_lanes(bool should_clear);

  matrix::ColumnBlock<T> query_tile_;
  kernels::PaddedMatrix<T> query_lanes_;
  kernels::PaddedMatrix<T> dot_products_;
};

/// Runs `CandidateScanner::scan_candidates` on all threads. `scanners` has one element per thread.
template <class T>
void scan_in_parallel(std::vector<CandidateScanner<T>>& scanners, const backend::QueryBlock<T>& queries,
                      std::span<const Index> query_indices, std::span<const Index> result_columns,
                      const backend::CandidateBlock<T>& candidates, Range member_range,
                      const backend::NeighbourHeaps<T>& heaps, const backend::PollFunction& poll_transfers) {
  const Index tile_width = CandidateScanner<T>::get_tile_width(queries.samples.is_sparse);
  const Range column_range{0, std::ssize(result_columns)};
  const Range tile_range{0, ceil_div(column_range.count, tile_width)};
  const int worker_count = parallel::compute_worker_count(tile_range.count, 1);
  parallel::run_workers(worker_count, [&](int worker_index) {
    const Range worker_tiles = tile_range.get_partition(worker_index, worker_count);
    for (Index tile_index = worker_tiles.first; tile_index < worker_tiles.end(); ++tile_index) {
      const Range tile = column_range.get_subrange(tile_index * tile_width, tile_width);
      scanners[worker_index].scan_candidates(queries, query_indices,
                                             result_columns.subspan(tile.first, tile.count), candidates,
                                             member_range, heaps);
      if (worker_index == 0) poll_transfers();
    }
  });
}

}  // namespace ispnmf::cpu
