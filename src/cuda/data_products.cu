#include "cuda/grouping.cuh"
#include "cuda/products.cuh"

// cuSPARSE's SpMM does not serve here: it needs offsets and indices of one type, and its deterministic
// algorithm does not transpose. The KL loss also changes the values on a fixed pattern in every product.
namespace ispnmf::cuda {
namespace {

constexpr int kSegmentWarpCount = 8;

/// The stored entries of a sparse block, in order of feature.
struct RowIndex {
  DeviceGrouping entries;
  DeviceArray<std::int32_t> sample_indices;
};

/// The columns or the rows of a sparse block.
template <class T>
struct Segments {
  const Index* offsets;
  const std::int32_t* indices;
  const std::uint32_t* value_indices;  // null: the values are in the order of `indices`
  const T* values;
};

/// Sets column s of C to the sum of the columns of A at the indices of segment s, weighted by its values. A
/// lane has one row, `blockDim.y` warps share a segment, and a thread block has `blockDim.z` segments.
template <class T>
__global__ void combine_columns(View<const T> a, Segments<T> segments, View<T> c) {
  __shared__ double warp_sums[kSegmentWarpCount][kWarpSize];
  const Index s = Index{blockIdx.x} * blockDim.z + threadIdx.z;
  const Index k = Index{blockIdx.y} * kWarpSize + threadIdx.x;
  const T* a_row = a.data + min(k, a.row_count - 1);
  const Index end = s < c.column_count ? segments.offsets[s + 1] : 0;
  double sum = 0;
  for (Index first = (s < c.column_count ? segments.offsets[s] : 0) + threadIdx.y * kWarpSize; first < end;
       first += blockDim.y * kWarpSize) {
    const Index e = min(first + threadIdx.x, end - 1);
    const std::int32_t index = segments.indices[e];
    const T value =
        first + threadIdx.x < end
            ? segments.values[segments.value_indices != nullptr ? Index{segments.value_indices[e]} : e]
            : 0;
    T batch_sum = 0;
#pragma unroll
    for (int lane = 0; lane < kWarpSize; ++lane)
      batch_sum +=
          __shfl_sync(kAllLanes, value, lane) * a_row[__shfl_sync(kAllLanes, index, lane) * a.column_stride];
    sum += batch_sum;
  }
  warp_sums[threadIdx.z * blockDim.y + threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || s >= c.column_count || k >= c.row_count) return;
  for (unsigned y = 1; y < blockDim.y; ++y) sum += warp_sums[threadIdx.z * blockDim.y + y][threadIdx.x];
  c(k, s) = static_cast<T>(sum);
}

template <class T>
void multiply_segments(View<const T> a, Segments<T> segments, int warps_per_segment, View<T> c) {
  if (c.row_count == 0 || c.column_count == 0) return;
  const int segments_per_block = kSegmentWarpCount / warps_per_segment;
  combine_columns<<<dim3(ceil_div(c.column_count, segments_per_block), ceil_div(c.row_count, kWarpSize)),
                    dim3(kWarpSize, warps_per_segment, segments_per_block)>>>(a, segments, c);
  check_status(cudaGetLastError());
}

}  // namespace

template <class T>
backend::PrivateIndex build_row_index(BlockView<T> x) {
  if (!x.is_sparse) return nullptr;
  DeviceArray<std::int32_t> keys(x.entry_count);
  copy_bytes(x.feature_indices, x.entry_count * sizeof(std::int32_t), keys.get_data(),
             backend::CopyDirection::kWithinDevice);
  DeviceGrouping entries = group_by_key(std::move(keys), x.entry_count, x.feature_count);
  const auto row_index =
      std::make_shared<RowIndex>(RowIndex{std::move(entries), DeviceArray<std::int32_t>(x.entry_count)});
  const std::uint32_t* entry_indices = row_index->entries.sorted_indices.get_data();
  std::int32_t* sample_indices = row_index->sample_indices.get_data();
  for_each_index(x.entry_count, [=] __device__(Index e) {
    sample_indices[e] = find_segment(x.column_offsets, x.column_count, entry_indices[e]);
  });
  return row_index;
}

template <class T>
void multiply_data(View<const T> a, DataView<T> x, View<T> c) {
  if (!x.is_sparse) return multiply_matrices(a, x.get_dense_view({0, x.column_count}), c);
  multiply_segments(a, {x.column_offsets, x.feature_indices, nullptr, x.values}, 1, c);
}

template <class T>
void multiply_transposed_data(View<const T> a, DataView<T> x, View<T> c) {
  if (x.is_sparse) {
    // A frequent feature occurs in most samples, so a whole thread block shares each row.
    const auto& row_index = *static_cast<const RowIndex*>(x.row_index);
    return multiply_segments(a,
                             {row_index.entries.offsets.get_data(), row_index.sample_indices.get_data(),
                              row_index.entries.sorted_indices.get_data(), x.values},
                             kSegmentWarpCount, c);
  }
  const DeviceArray<double> sums(c.row_count * c.column_count);
  accumulate_outer_products(a, x.get_dense_view({0, x.column_count}), sums.get_data(),
                            /*should_overwrite=*/true);
  copy_matrix(sums.get_view(c.row_count, c.column_count), c);
}

template <class T>
void expand_samples(BlockView<T> x, const T* entry_values, Index first_sample_index, T fill_value,
                    View<T> destination) {
  const View<T> contiguous_view = destination.row_stride == 1 ? destination : destination.get_transpose();
  for_each_entry(contiguous_view, [=] __device__(Index i, Index j) { contiguous_view(i, j) = fill_value; });
  for_each_index(destination.column_count * kWarpSize, [=] __device__(Index thread_index) {
    const Index c = thread_index / kWarpSize;
    const Index* offsets = x.column_offsets + first_sample_index + c;
    for (Index e = offsets[0] + thread_index % kWarpSize; e < offsets[1]; e += kWarpSize)
      destination(x.feature_indices[e], c) = entry_values[e];
  });
}

#define ISPNMF_INSTANTIATE(T)                                                  \
  template backend::PrivateIndex build_row_index(BlockView<T>);                \
  template void multiply_data(View<const T>, DataView<T>, View<T>);            \
  template void multiply_transposed_data(View<const T>, DataView<T>, View<T>); \
  template void expand_samples(BlockView<T>, const T*, Index, T, View<T>);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::cuda
