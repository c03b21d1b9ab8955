#include "cpu/candidate_scanner.hpp"

#include <array>
#include <limits>

#include "backend/neighbour_heap.hpp"
#include "core/grouping.hpp"

namespace ispnmf::cpu {

template <class T>
void CandidateScanner<T>::write_query_lanes(bool should_clear) {
  const View<T> query_lanes = query_lanes_.get_view().slice_rows({0, query_tile_.get_column_count()});
  if (query_tile_.is_sparse) {
    for (Index lane = 0; lane < query_tile_.get_column_count(); ++lane) {
      query_tile_.for_each_entry(lane, [&](Index feature_index, T value) {
        *query_lanes.get_pointer(lane, feature_index) = should_clear ? 0 : value;
      });
    }
  } else if (!should_clear) {
    get_active_kernels<T>().copy_matrix(
        query_tile_.get_dense_view({0, query_tile_.get_column_count()}).get_transpose(), query_lanes);
  }
}

template <class T>
void CandidateScanner<T>::scan_candidates(const backend::QueryBlock<T>& queries,
                                          std::span<const Index> query_indices,
                                          std::span<const Index> result_columns,
                                          const backend::CandidateBlock<T>& candidates, Range member_range,
                                          const backend::NeighbourHeaps<T>& heaps) {
  const bool is_sparse = queries.samples.is_sparse;
  const Index feature_count = queries.samples.feature_count;
  const Index query_count = std::ssize(result_columns);
  const Index k = heaps.ids.row_count;
  query_lanes_.ensure_shape(get_tile_width(is_sparse), feature_count);
  dot_products_.ensure_shape(get_tile_width(is_sparse), kTileSize);

  std::array<T, get_tile_width(false)> squared_norms{};
  std::array<T, get_tile_width(false)> max_distances{};
  max_distances.fill(-std::numeric_limits<T>::infinity());
  query_tile_.clear_columns(feature_count, is_sparse);
  for (Index lane = 0; lane < query_count; ++lane) {
    const Index j = query_indices[result_columns[lane]];
    query_tile_.append_column(queries.samples, j);
    if (!is_sparse) query_tile_.get_column_values(lane) -= Vector<T>::Map(queries.centre, feature_count);
    squared_norms[lane] = queries.squared_norms[j];
    max_distances[lane] = *heaps.squared_distances.get_pointer(0, result_columns[lane]);
    for (Index e = 0; e < k; e += 8) {  // prefetch: the heaps are accessed in random order
      __builtin_prefetch(heaps.squared_distances.get_pointer(e, result_columns[lane]));
      __builtin_prefetch(heaps.ids.get_pointer(e, result_columns[lane]));
    }
  }
  write_query_lanes(false);

  const View<const T> query_lanes = query_lanes_.get_view().slice_rows({0, query_count});
  for (Index tile_start = member_range.first; tile_start < member_range.end(); tile_start += kTileSize) {
    const Range tile_range = member_range.get_subrange(tile_start, kTileSize);
    const View<T> dot_products =
        dot_products_.get_view().slice_rows({0, query_count}).slice_columns({0, tile_range.count});
    matrix::multiply_columns(query_lanes, candidates.samples, tile_range, dot_products);
    if (queries.ignores_sign) map_to_eigen(dot_products) = map_to_eigen(dot_products).cwiseAbs();
    for (Index c = 0; c < tile_range.count; ++c) {
      const T* candidate_products = dot_products.get_pointer(0, c);
      const T squared_norm = candidates.squared_norms[tile_start + c];
      const Index id = candidates.ids[tile_start + c];
      const auto compute_distance = [&](Index lane) {
        return (squared_norms[lane] + squared_norm) - 2 * candidate_products[lane];
      };
      // Most candidates are rejected by all queries of a lane group, so a vectorized test skips the group.
      constexpr Index kLaneGroupSize = 8;
      for (Index group_start = 0; group_start < query_count; group_start += kLaneGroupSize) {
        int has_near_query = 0;
#pragma omp simd reduction(| : has_near_query)
        for (Index lane = group_start; lane < group_start + kLaneGroupSize; ++lane)
          has_near_query |= compute_distance(lane) <= max_distances[lane] ? 1 : 0;
        for (Index lane = group_start; has_near_query != 0 && lane < group_start + kLaneGroupSize; ++lane) {
          if (compute_distance(lane) > max_distances[lane] ||
              (queries.first_id >= 0 && id == queries.first_id + query_indices[result_columns[lane]]))
            continue;
          backend::insert_neighbour(compute_distance(lane), id,
                                    heaps.squared_distances.get_pointer(0, result_columns[lane]),
                                    heaps.ids.get_pointer(0, result_columns[lane]), k);
          max_distances[lane] = *heaps.squared_distances.get_pointer(0, result_columns[lane]);
        }
      }
    }
  }
  write_query_lanes(true);
}

template <class T>
void bind_search_operations(Operations<T>& operations) {
  operations.update_nearest_neighbours =
      [](backend::QueryBlock<T> queries, backend::CandidateBlock<T> candidates,
         backend::NeighbourHeaps<T> heaps, const backend::PollFunction& poll_transfers) {
        std::vector<CandidateScanner<T>> scanners(parallel::get_thread_count());
        const std::vector<Index> indices = make_indices(queries.samples.column_count);
        scan_in_parallel<T>(scanners, queries, indices, indices, candidates,
                            {0, candidates.samples.column_count}, heaps, poll_transfers);
      };
}

template void bind_search_operations(Operations<float>&);
template void bind_search_operations(Operations<double>&);
template class CandidateScanner<float>;
template class CandidateScanner<double>;

}  // namespace ispnmf::cpu
