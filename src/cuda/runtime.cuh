#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "backend/device.hpp"

/// The CUDA back end. All work is on the default stream, and no sum uses atomics, so results are
/// reproducible.
namespace ispnmf::cuda {

using backend::DataView;
using backend::Operations;
using kernels::BlockView;
using kernels::View;

constexpr int kWarpSize = 32;
constexpr unsigned kAllLanes = ~0U;

/// The size of one temporary array of an operation that works in chunks. An operation has at most eight.
constexpr Index kChunkBytes = backend::kMaxWorkspaceBytes / 8;

/// Each of these sets the members of `operations` that its file implements.
template <class T>
void bind_data_operations(Operations<T>& operations);
template <class T>
void bind_divergence_operations(Operations<T>& operations);
template <class T>
void bind_factor_operations(Operations<T>& operations);
template <class T>
void bind_repulsion_operations(Operations<T>& operations);
template <class T>
void bind_attraction_operations(Operations<T>& operations);
template <class T>
void bind_search_operations(Operations<T>& operations);

inline void check_status(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

void* allocate_buffer(std::size_t byte_count);
void release_buffer(void* buffer);
void copy_bytes(const void* source, std::size_t byte_count, void* destination,
                backend::CopyDirection direction);
void zero_bytes(void* destination, std::size_t byte_count);

/// An array in device memory. It may be destroyed while the kernels that use it are still queued.
template <class V>
class DeviceArray {
 public:
  explicit DeviceArray(Index size = 0)
      : data_(static_cast<V*>(allocate_buffer(size * sizeof(V)))), size_(size) {}
  explicit DeviceArray(std::span<const V> values) : DeviceArray(std::ssize(values)) {
    copy_bytes(values.data(), values.size_bytes(), get_data(), backend::CopyDirection::kUpload);
  }

  static DeviceArray make_zeros(Index size) {
    DeviceArray array(size);
    zero_bytes(array.get_data(), size * sizeof(V));
    return array;
  }

  /// Returns null for an empty array.
  V* get_data() const { return data_.get(); }
  View<V> get_view(Index row_count, Index column_count) const {
    return {get_data(), row_count, column_count, 1, row_count};
  }

  std::vector<V> download_values() const {
    std::vector<V> values(size_);
    copy_bytes(get_data(), size_ * sizeof(V), values.data(), backend::CopyDirection::kDownload);
    return values;
  }

 private:
  struct Deleter {
    void operator()(V* buffer) const { release_buffer(buffer); }
  };

  std::unique_ptr<V, Deleter> data_;
  Index size_;
};

/// Returns how many of `column_count` columns of `row_count` values fit in a chunk. The chunks are nearly
/// equal.
template <class T>
Index choose_chunk_width(Index row_count, Index column_count, Index chunk_bytes = kChunkBytes) {
  const Index max_width = std::max<Index>(1, chunk_bytes / sizeof(T) / std::max<Index>(row_count, 1));
  return column_count > 0 ? ceil_div(column_count, ceil_div(column_count, max_width)) : 1;
}

/// Returns the segment s that contains `position`: offsets[s] <= position < offsets[s + 1].
__device__ inline Index find_segment(const Index* offsets, Index segment_count, Index position) {
  Index low = 0;
  for (Index high = segment_count; high - low > 1;) {
    const Index middle = (low + high) / 2;
    (offsets[middle] <= position ? low : high) = middle;
  }
  return low;
}

template <class V>
__device__ V sum_lanes(V value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(kAllLanes, value, distance);
  return value;
}

template <class Function>
__global__ void run_indices(Index count, Function process_index) {
  const Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) process_index(index);
}

/// Calls `process_index` on one thread for each index below `count`. Warp w has the indices from 32 w on.
template <class Function>
void for_each_index(Index count, Function process_index) {
  constexpr int kBlockSize = 128;
  if (count == 0) return;
  run_indices<<<ceil_div(count, kBlockSize), kBlockSize>>>(count, process_index);
  check_status(cudaGetLastError());
}

/// Calls `process_entry(i, j)` for each entry of a matrix of the given shape.
template <class Function>
struct EntryAdapter {
  Index row_count;
  Function process_entry;
  __device__ void operator()(Index index) const { process_entry(index % row_count, index / row_count); }
};

template <class V, class Function>
void for_each_entry(View<V> shape, Function process_entry) {
  for_each_index(shape.row_count * shape.column_count,
                 EntryAdapter<Function>{shape.row_count, process_entry});
}

/// Copies `source`, converting its values. Either view may be transposed.
template <class Source, class Destination>
void copy_matrix(View<Source> source, View<Destination> destination) {
  for_each_entry(destination, [=] __device__(Index i, Index j) {
    destination(i, j) = static_cast<Destination>(source(i, j));
  });
}

}  // namespace ispnmf::cuda
