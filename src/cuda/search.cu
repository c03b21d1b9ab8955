#include "backend/neighbour_heap.hpp"
#include "cuda/products.cuh"

namespace ispnmf::cuda {
namespace {

/// The dot products of a chunk have this size, so that a chunk has enough queries to occupy the device.
constexpr Index kProductChunkBytes = 4 * kChunkBytes;

/// One thread updates the heap of one query. `products` has a row per query and a column per candidate.
template <class T>
void update_heaps(backend::QueryBlock<T> queries, Range query_range, backend::CandidateBlock<T> candidates,
                  Index first_candidate_index, View<const T> products, backend::NeighbourHeaps<T> heaps) {
  for_each_index(query_range.count, [=] __device__(Index q) {
    constexpr int kBatchSize = 16;  // independent loads, which hide the memory latency
    const Index j = query_range.first + q;
    const T query_norm = queries.squared_norms[j];
    T* distances = heaps.squared_distances.get_pointer(0, j);
    for (Index first = 0; first < products.column_count; first += kBatchSize) {
      const auto compute_distance = [&](Index c) {
        const T product = queries.ignores_sign ? abs(products(q, c)) : products(q, c);
        return (query_norm + candidates.squared_norms[first_candidate_index + c]) - 2 * product;
      };
      const T max_distance = distances[0];
      unsigned near_mask = 0;
#pragma unroll
      for (int offset = 0; offset < kBatchSize; ++offset) {
        if (first + offset < products.column_count && compute_distance(first + offset) <= max_distance)
          near_mask |= 1U << offset;
      }
      for (; near_mask != 0; near_mask &= near_mask - 1) {
        const Index c = first + __ffs(near_mask) - 1;
        const Index id = candidates.ids[first_candidate_index + c];
        if (queries.first_id < 0 || id != queries.first_id + j)
          backend::insert_neighbour(compute_distance(c), id, distances, heaps.ids.get_pointer(0, j),
                                    heaps.ids.row_count);
      }
    }
  });
}

template <class T>
void search_dense(backend::QueryBlock<T> queries, backend::CandidateBlock<T> candidates,
                  backend::NeighbourHeaps<T> heaps) {
  const BlockView<T> x = queries.samples;
  const Index candidate_count = candidates.samples.column_count;
  const Index chunk_width =
      std::min(choose_chunk_width<T>(x.feature_count, x.column_count, kProductChunkBytes),
               choose_chunk_width<T>(candidate_count, x.column_count, kProductChunkBytes));
  const DeviceArray<T> centred_buffer(x.feature_count * chunk_width);
  const DeviceArray<T> product_buffer(chunk_width * candidate_count);
  for (Index first = 0; first < x.column_count; first += chunk_width) {
    const Range chunk = Range{0, x.column_count}.get_subrange(first, chunk_width);
    const View<const T> samples = x.get_dense_view(chunk);
    const View<T> centred_samples = centred_buffer.get_view(x.feature_count, chunk.count);
    for_each_entry(samples, [=] __device__(Index i, Index j) {
      centred_samples(i, j) = samples(i, j) - queries.centre[i];
    });
    const View<T> products = product_buffer.get_view(chunk.count, candidate_count);
    multiply_matrices<T>(centred_samples.get_transpose(),
                         candidates.samples.get_dense_view({0, candidate_count}), products);
    update_heaps<T>(queries, chunk, candidates, 0, products, heaps);
  }
}

/// Expands a few candidates at a time, and multiplies them by the sparse queries.
template <class T>
void search_sparse(backend::QueryBlock<T> queries, backend::CandidateBlock<T> candidates,
                   backend::NeighbourHeaps<T> heaps) {
  const BlockView<T> x = queries.samples;
  const Range candidate_range{0, candidates.samples.column_count};
  const Index chunk_width = choose_chunk_width<T>(std::max(x.feature_count, x.column_count),
                                                  candidate_range.count, kProductChunkBytes);
  const DeviceArray<T> expanded_buffer(chunk_width * x.feature_count);
  const DeviceArray<T> product_buffer(chunk_width * x.column_count);
  for (Index first = 0; first < candidate_range.count; first += chunk_width) {
    const Range chunk = candidate_range.get_subrange(first, chunk_width);
    const View<T> expanded_rows = expanded_buffer.get_view(chunk.count, x.feature_count);
    expand_samples(candidates.samples, candidates.samples.values, first, T{0}, expanded_rows.get_transpose());
    const View<T> products = product_buffer.get_view(chunk.count, x.column_count);
    multiply_data<T>(expanded_rows, {x}, products);
    update_heaps<T>(queries, {0, x.column_count}, candidates, first, products.get_transpose(), heaps);
  }
}

template <class T>
void update_nearest_neighbours(backend::QueryBlock<T> queries, backend::CandidateBlock<T> candidates,
                               backend::NeighbourHeaps<T> heaps,
                               const backend::PollFunction& /*poll_transfers*/) {
  (queries.samples.is_sparse ? search_sparse<T> : search_dense<T>)(queries, candidates, heaps);
}

}  // namespace

template <class T>
void bind_search_operations(Operations<T>& operations) {
  operations.update_nearest_neighbours = update_nearest_neighbours<T>;
}

template void bind_search_operations(Operations<float>&);
template void bind_search_operations(Operations<double>&);

}  // namespace ispnmf::cuda
