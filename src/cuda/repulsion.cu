#include <optional>

#include "cuda/reductions.cuh"
#include "cuda/tensor_repulsion.cuh"

// A thread computes all pairs of its target, so each pair is computed in both orders. The forces of a
// PointAccumulators are the net forces, sum_j w_ij^2 (y_i - y_j).
namespace ispnmf::cuda {
namespace {

using backend::PairSubset;
using kernels::PointAccumulators;

constexpr Index kMaxTensorCoreRank = 64;
constexpr int kSourceBatchSize = 16;

double sum_values(const DeviceArray<double>& values, Index count) {
  return sum_terms<1>(
      count, [data = values.get_data()] __device__(Index i, double* sums) { sums[0] += data[i]; })[0];
}

template <class T>
double centre_points(View<const T> y, std::span<const T> mean, View<T> points) {
  const DeviceArray<T> uploaded_mean(mean);
  const T* centre = uploaded_mean.get_data();
  // The bit patterns of non-negative floats are ordered like the values, and a maximum is exact in any order.
  const auto max_buffer = DeviceArray<float>::make_zeros(1);
  auto* max_bits = reinterpret_cast<unsigned*>(max_buffer.get_data());
  for_each_index(y.column_count * kWarpSize, [=] __device__(Index thread_index) {
    const Index j = thread_index / kWarpSize;
    T squared_norm = 0;
    for (Index k = thread_index % kWarpSize; k < y.row_count; k += kWarpSize) {
      const T value = points(k, j) = y(k, j) - centre[k];
      squared_norm += value * value;
    }
    const unsigned bits = __float_as_uint(static_cast<float>(sum_lanes(squared_norm)));
    if (thread_index % kWarpSize == 0 && bits > __ldcg(max_bits)) atomicMax(max_bits, bits);
  });
  return max_buffer.download_values()[0];
}

/// Points with one row per point, so that adjacent threads read adjacent values. A batch may read past the
/// end.
template <class T>
struct PointRows {
  PointRows(Index point_count, Index rank)
      : buffer(DeviceArray<T>::make_zeros(point_count * rank + kSourceBatchSize)),
        view(buffer.get_view(point_count, rank)) {}

  DeviceArray<T> buffer;
  View<T> view;
};

/// Adds the repulsion to `forces`, for any rank and precision, and returns the sum of w_ij over the ordered
/// pairs. Target i is paired with the sources of its segment in `group_offsets`, or with all if that is null.
/// `squared_kernel_sums` may be null.
template <class T>
double repel_directly(View<const T> targets, View<const T> sources, const Index* group_offsets,
                      Index group_count, View<T> forces, T* squared_kernel_sums) {
  const DeviceArray<double> buffer(targets.row_count);
  double* kernel_sums = buffer.get_data();
  for_each_index(targets.row_count, [=] __device__(Index i) {
    Range source_range{0, sources.row_count};
    if (group_offsets != nullptr) {
      const Index* offsets = group_offsets + find_segment(group_offsets, group_count, group_offsets[0] + i);
      source_range = {offsets[0] - group_offsets[0], offsets[1] - offsets[0]};
    }
    double kernel_sum = 0;
    double squared_kernel_sum = 0;
    for (Index first = source_range.first; first < source_range.end(); first += kSourceBatchSize) {
      T weights[kSourceBatchSize] = {};
      for (Index k = 0; k < targets.column_count; ++k) {
        const T* source_values = sources.get_pointer(first, k);
        const T value = targets(i, k);
#pragma unroll
        for (int s = 0; s < kSourceBatchSize; ++s)
          weights[s] += (value - source_values[s]) * (value - source_values[s]);
      }
      T batch_sums[2] = {};
#pragma unroll
      for (int s = 0; s < kSourceBatchSize; ++s) {
        const bool is_pair =
            first + s < source_range.end() && (targets.data != sources.data || first + s != i);
        const T w = is_pair ? 1 / (1 + weights[s]) : 0;
        weights[s] = w * w;
        batch_sums[0] += w;
        batch_sums[1] += w * w;
      }
      kernel_sum += batch_sums[0];
      squared_kernel_sum += batch_sums[1];
      for (Index k = 0; k < targets.column_count; ++k) {
        const T* source_values = sources.get_pointer(first, k);
        const T value = targets(i, k);
        T force = 0;
#pragma unroll
        for (int s = 0; s < kSourceBatchSize; ++s) force += weights[s] * (value - source_values[s]);
        forces(i, k) += force;
      }
    }
    kernel_sums[i] = kernel_sum;
    if (squared_kernel_sums != nullptr) squared_kernel_sums[i] += squared_kernel_sum;
  });
  return sum_values(buffer, targets.row_count);
}

template <class T>
PointRows<T> transpose_points(View<const T> points) {
  PointRows<T> rows(points.column_count, points.row_count);
  copy_matrix(points.get_transpose(), rows.view);
  return rows;
}

template <int kRank>
double repel_on_tensor_cores(PointAccumulators<float> targets, View<const float> sources) {
  const SplitPointBuffers target_points(targets.points, kRank);
  std::optional<SplitPointBuffers> source_points;
  if (sources.data != targets.points.data) source_points.emplace(sources, kRank);
  const DeviceArray<double> kernel_sums(targets.points.column_count);
  accumulate_tiles<kRank>
      <<<target_points.points.padded_count / (kWarpsPerBlock * TargetTile<kRank>::kPointCount),
         kThreadsPerBlock>>>(target_points.points,
                             source_points ? source_points->points : target_points.points,
                             {targets.forces, targets.kernel_sums, kernel_sums.get_data()});
  check_status(cudaGetLastError());
  return sum_values(kernel_sums, targets.points.column_count);
}

/// Adds the repulsion from `sources` to `targets`, and returns the sum of w_ij over those ordered pairs.
template <class T>
double repel_targets(PointAccumulators<T> targets, View<const T> sources) {
  const Index rank = sources.row_count;
  if constexpr (std::is_same_v<T, float>) {
    if (rank <= 16) return repel_on_tensor_cores<16>(targets, sources);
    if (rank <= 32) return repel_on_tensor_cores<32>(targets, sources);
    if (rank <= kMaxTensorCoreRank) return repel_on_tensor_cores<kMaxTensorCoreRank>(targets, sources);
  }
  const PointRows<T> target_rows = transpose_points(targets.points);
  const PointRows<T> source_rows = transpose_points(sources);
  const PointRows<T> force_rows = transpose_points<T>(targets.forces);
  const double kernel_sum = repel_directly<T>(
      target_rows.view, (sources.data == targets.points.data ? target_rows : source_rows).view, nullptr, 0,
      force_rows.view, targets.kernel_sums);
  copy_matrix(force_rows.view.get_transpose(), targets.forces);
  return kernel_sum;
}

/// Within a block, the first half has all pairs. Between two blocks, each half has the pairs of its local
/// targets.
template <class T>
double accumulate_repulsion(PointAccumulators<T> local_block, PointAccumulators<T> remote_block,
                            PairSubset pair_subset, const backend::PollFunction& /*poll_transfers*/) {
  if (local_block.points.column_count == 0 || remote_block.points.column_count == 0) return 0;
  if (local_block.points.data == remote_block.points.data && pair_subset == PairSubset::kSecondHalf) return 0;
  double kernel_sum = repel_targets(local_block, remote_block.points);
  if (pair_subset == PairSubset::kAll) kernel_sum += repel_targets(remote_block, local_block.points);
  return kernel_sum / 2;
}

template <class T>
void compute_net_repulsion(PointAccumulators<T> block, View<T> repulsion) {
  copy_matrix(block.forces, repulsion);
}

template <class T>
double compute_group_repulsion(const Index* member_indices, std::span<const Index> group_offsets,
                               View<T> points) {
  const Index* indices = member_indices + group_offsets.front();
  const PointRows<T> members(group_offsets.back() - group_offsets.front(), points.row_count);
  const PointRows<T> forces(members.view.row_count, points.row_count);
  const DeviceArray<Index> offsets(group_offsets);
  for_each_entry(members.view.get_transpose(), [=, rows = members.view] __device__(Index k, Index i) {
    rows(i, k) = points(k, indices[i]);
  });
  const double kernel_sum = repel_directly<T>(members.view, members.view, offsets.get_data(),
                                              std::ssize(group_offsets) - 1, forces.view, nullptr);
  for_each_entry(forces.view.get_transpose(), [=, rows = forces.view] __device__(Index k, Index i) {
    points(k, indices[i]) = rows(i, k);
  });
  return kernel_sum / 2;
}

}  // namespace

template <class T>
void bind_repulsion_operations(Operations<T>& operations) {
  operations.centre_points = centre_points<T>;
  operations.accumulate_repulsion = accumulate_repulsion<T>;
  operations.compute_net_repulsion = compute_net_repulsion<T>;
  operations.compute_group_repulsion = compute_group_repulsion<T>;
}

template void bind_repulsion_operations(Operations<float>&);
template void bind_repulsion_operations(Operations<double>&);

}  // namespace ispnmf::cuda
