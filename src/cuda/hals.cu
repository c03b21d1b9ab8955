#include <cmath>
#include <limits>

#include "cuda/factors.cuh"

namespace ispnmf::cuda {
namespace {

constexpr int kDescentBlockSize = 64;

/// Returns the minimizer of one coordinate, or `value` if the `curvature` is negligible.
template <class T>
__device__ T minimize_coordinate(T right_hand_side, T curvature, T value) {
  return curvature > sqrt(std::numeric_limits<T>::min()) ? max(right_hand_side / curvature, T{0}) : value;
}

/// One thread solves one column in registers. `gram` is padded with zeros to `kRank` x `kRank`.
template <class T, int kRank>
__global__ void __launch_bounds__(kDescentBlockSize)
    descend_in_registers(const T* gram, View<const T> b, const T* shift, int cycle_count, View<T> f) {
  __shared__ __align__(16) T shared_gram[kRank][kRank];
  __shared__ T right_hand_sides[kDescentBlockSize][kRank + 1];
  __shared__ T columns[kDescentBlockSize][kRank + 1];
  const Index first_column_index = Index{blockIdx.x} * kDescentBlockSize;
  for (int e = threadIdx.x; e < kRank * kRank; e += kDescentBlockSize)
    shared_gram[e / kRank][e % kRank] = gram[e];
#pragma unroll 8
  for (int e = threadIdx.x; e < kRank * kDescentBlockSize; e += kDescentBlockSize) {
    const int k = e % kRank, c = e / kRank;
    const bool is_inside = k < f.row_count && first_column_index + c < f.column_count;
    right_hand_sides[c][k] = is_inside ? b(k, first_column_index + c) : 0;
    columns[c][k] = is_inside ? f(k, first_column_index + c) : 0;
  }
  __syncthreads();

  const Index j = first_column_index + threadIdx.x;
  const T column_shift = shift != nullptr && j < f.column_count ? shift[j] : 0;
  T h[kRank];
#pragma unroll
  for (int k = 0; k < kRank; ++k) h[k] = columns[threadIdx.x][k];
  for (int cycle = 0; cycle < cycle_count; ++cycle) {
    asm volatile("" ::: "memory");  // keeps the Gram matrix out of registers
#pragma unroll
    for (int k = 0; k < kRank; ++k) {
      // The coordinate that changed last comes last, so the sums of consecutive coordinates overlap.
      T right_hand_side = right_hand_sides[threadIdx.x][k];
#pragma unroll
      for (int offset = 1; offset < kRank; ++offset)
        right_hand_side -= shared_gram[k][(k + offset) % kRank] * h[(k + offset) % kRank];
      h[k] = minimize_coordinate(right_hand_side, shared_gram[k][k] + column_shift, h[k]);
    }
  }
#pragma unroll
  for (int k = 0; k < kRank; ++k) columns[threadIdx.x][k] = h[k];
  __syncthreads();
  for (int e = threadIdx.x; e < kRank * kDescentBlockSize; e += kDescentBlockSize) {
    const int k = e % kRank, c = e / kRank;
    if (k < f.row_count && first_column_index + c < f.column_count)
      f(k, first_column_index + c) = columns[c][k];
  }
}

/// One warp solves one column of any rank in global memory. A lane reads and writes only its own rows.
template <class T>
void descend_by_warps(const T* gram, View<const T> b, const T* shift, int cycle_count, View<T> f) {
  for_each_index(f.column_count * kWarpSize, [=] __device__(Index thread_index) {
    const Index j = thread_index / kWarpSize;
    const int lane = thread_index % kWarpSize;
    const int rank = f.row_count;
    T* h = f.get_pointer(0, j);
    for (int cycle = 0; cycle < cycle_count; ++cycle) {
      for (int k = 0; k < rank; ++k) {
        const T* gram_column = gram + Index{k} * rank;
        T cross_term = 0;
        for (int i = lane; i < rank; i += kWarpSize) cross_term += i != k ? gram_column[i] * h[i] : 0;
        cross_term = sum_lanes(cross_term);
        if (k % kWarpSize == lane)
          h[k] = minimize_coordinate(b(k, j) - cross_term, gram_column[k] + (shift != nullptr ? shift[j] : 0),
                                     h[k]);
      }
    }
  });
}

template <class T>
DeviceArray<T> upload_gram(std::span<const double> gram, Index rank, Index padded_rank) {
  std::vector<T> values(padded_rank * padded_rank);
  for (Index k = 0; k < rank; ++k) std::copy_n(&gram[k * rank], rank, &values[k * padded_rank]);
  return DeviceArray<T>(values);
}

template <class T, int kRank>
void launch_descent(std::span<const double> gram, View<const T> b, const T* shift, int cycle_count,
                    View<T> f) {
  const DeviceArray<T> padded_gram = upload_gram<T>(gram, f.row_count, kRank);
  descend_in_registers<T, kRank><<<ceil_div(f.column_count, kDescentBlockSize), kDescentBlockSize>>>(
      padded_gram.get_data(), b, shift, cycle_count, f);
  check_status(cudaGetLastError());
}

}  // namespace

template <class T>
void update_hals(std::span<const double> gram, View<const T> b, const T* shift, int cycle_count, View<T> f) {
  if (f.column_count == 0) return;
  if (f.row_count <= 16) return launch_descent<T, 16>(gram, b, shift, cycle_count, f);
  if (f.row_count <= 32) return launch_descent<T, 32>(gram, b, shift, cycle_count, f);
  descend_by_warps(upload_gram<T>(gram, f.row_count, f.row_count).get_data(), b, shift, cycle_count, f);
}

template void update_hals(std::span<const double>, View<const float>, const float*, int, View<float>);
template void update_hals(std::span<const double>, View<const double>, const double*, int, View<double>);

}  // namespace ispnmf::cuda
