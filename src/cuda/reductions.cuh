#pragma once

#include "cuda/runtime.cuh"

/// Sums in double precision, in an order that depends only on the shape.
namespace ispnmf::cuda {

constexpr int kReductionWarpCount = 16;
constexpr Index kMaxPartialSumCount = 512;

/// Adds `get_term(i, j)` over every `gridDim.y`-th group of columns j to sums(i, `blockIdx.y`).
template <class Function>
__global__ void accumulate_rows(Index column_count, Function get_term, View<double> sums,
                                bool should_overwrite) {
  __shared__ double warp_sums[kReductionWarpCount][kWarpSize];
  const Index i = Index{blockIdx.x} * kWarpSize + threadIdx.x;
  double sum = 0;
  if (i < sums.row_count) {
    for (Index j = blockIdx.y * kReductionWarpCount + threadIdx.y; j < column_count;
         j += gridDim.y * kReductionWarpCount)
      sum += get_term(i, j);
  }
  warp_sums[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || i >= sums.row_count) return;
  for (int warp_index = 1; warp_index < kReductionWarpCount; ++warp_index)
    sum += warp_sums[warp_index][threadIdx.x];
  sums(i, blockIdx.y) = should_overwrite ? sum : sums(i, blockIdx.y) + sum;
}

template <class Function>
void launch_row_sums(Index column_count, Function get_term, View<double> sums, bool should_overwrite = true) {
  if (sums.row_count == 0) return;
  accumulate_rows<<<dim3(ceil_div(sums.row_count, kWarpSize), sums.column_count),
                    dim3(kWarpSize, kReductionWarpCount)>>>(column_count, get_term, sums, should_overwrite);
  check_status(cudaGetLastError());
}

/// Returns sum_j `get_term(i, j)` for each row i.
template <class Function>
std::vector<double> sum_rows(Index row_count, Index column_count, Function get_term) {
  const Index partial_count =
      std::clamp<Index>(column_count / (4 * kReductionWarpCount), 1, kMaxPartialSumCount);
  const DeviceArray<double> partial_sums(row_count * partial_count);
  launch_row_sums(column_count, get_term, partial_sums.get_view(row_count, partial_count));
  if (partial_count == 1) return partial_sums.download_values();
  const DeviceArray<double> sums(row_count);
  launch_row_sums(partial_count, partial_sums.get_view(row_count, partial_count),
                  sums.get_view(row_count, 1));
  return sums.download_values();
}

/// Returns `kSumCount` sums, to which `add_terms(index, sums)` adds the terms of each index below `count`.
template <int kSumCount, class Function>
std::vector<double> sum_terms(Index count, Function add_terms) {
  const Index warp_count = std::clamp<Index>(count / (4 * kWarpSize), 1, 16 * kMaxPartialSumCount);
  const DeviceArray<double> buffer(kSumCount * warp_count);
  const View<double> warp_sums = buffer.get_view(kSumCount, warp_count);
  for_each_index(warp_count * kWarpSize, [=] __device__(Index thread_index) {
    double sums[kSumCount] = {};
    for (Index index = thread_index; index < count; index += warp_count * kWarpSize) add_terms(index, sums);
    for (int s = 0; s < kSumCount; ++s) {
      const double sum = sum_lanes(sums[s]);
      if (thread_index % kWarpSize == 0) warp_sums(s, thread_index / kWarpSize) = sum;
    }
  });
  return sum_rows(kSumCount, warp_count, warp_sums);
}

}  // namespace ispnmf::cuda
