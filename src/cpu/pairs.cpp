#include <algorithm>
#include <limits>

#include "cpu/operations.hpp"

namespace ispnmf::cpu {
namespace {

using backend::PairSubset;
using backend::PollFunction;
using kernels::kPairTileSize;
using kernels::PointAccumulators;

constexpr Index kPointGrainSize = 1024;
constexpr Index kEdgesPerPoll = 4096;

/// Returns |y_j|^2 for each point, and infinity in the padding, which makes the kernel zero there.
template <class T>
Vector<T> compute_padded_norms(View<const T> points) {
  Vector<T> norms =
      Vector<T>::Constant(round_up(points.column_count, kPairTileSize), std::numeric_limits<T>::infinity());
  norms.head(points.column_count) = map_to_eigen(points).colwise().squaredNorm();
  return norms;
}

template <class T>
double centre_points(View<const T> y, std::span<const T> mean, View<T> points) {
  const int worker_count = parallel::compute_worker_count(y.column_count, kPointGrainSize);
  Vector<T> max_squared_norms = Vector<T>::Zero(worker_count);
  parallel::run_workers(worker_count, [&](int worker_index) {
    const Range sample_range = Range{0, y.column_count}.get_partition(worker_index, worker_count);
    T max_squared_norm = 0;
    for (Index j = sample_range.first; j < sample_range.end(); ++j) {
      map_to_eigen(points).col(j) = map_to_eigen(y).col(j) - map_to_vector(mean);
      max_squared_norm = std::max(max_squared_norm, map_to_eigen(points).col(j).squaredNorm());
    }
    max_squared_norms[worker_index] = max_squared_norm;
  });
  return max_squared_norms.maxCoeff();
}

/// Returns true if `pair_subset` includes the pairs between local tile `a` and remote tile `b`. The two
/// halves form a checkerboard, which balances the load of the threads.
bool includes_tile_pair(bool is_same_block, PairSubset pair_subset, Index a, Index b) {
  const bool is_even = (a + b) % 2 == 0;
  if (is_same_block)
    return (a % 2 == 0) == (pair_subset == PairSubset::kFirstHalf) && (a == b || is_even == (a > b));
  return pair_subset == PairSubset::kAll || is_even == (pair_subset == PairSubset::kFirstHalf);
}

/// Accumulates the repulsion between two blocks, and returns the sum of w_ij. In round t, worker w pairs
/// local chunk w with remote chunk w + t, so no two workers write to the same sample.
template <class T>
double accumulate_repulsion(PointAccumulators<T> local_accumulators, PointAccumulators<T> remote_accumulators,
                            PairSubset pair_subset, const PollFunction& poll_transfers) {
  const bool is_same_block = local_accumulators.points.data == remote_accumulators.points.data;
  const Range local_tiles{0, ceil_div(local_accumulators.points.column_count, kPairTileSize)};
  const Range remote_tiles{0, ceil_div(remote_accumulators.points.column_count, kPairTileSize)};
  const Vector<T> norms = compute_padded_norms(remote_accumulators.points);
  const int worker_count = parallel::compute_worker_count(local_tiles.count, 2);
  Vector<double> sums = Vector<double>::Zero(worker_count);
  for (int round_index = 0; round_index < worker_count; ++round_index) {
    parallel::run_workers(worker_count, [&](int worker_index) {
      const Range local_chunk = local_tiles.get_partition(worker_index, worker_count);
      const Range remote_chunk =
          remote_tiles.get_partition((worker_index + round_index) % worker_count, worker_count);
      std::vector<Index> partner_tiles;
      for (Index a = local_chunk.first; a < local_chunk.end(); ++a) {
        partner_tiles.clear();
        for (Index b = remote_chunk.first; b < remote_chunk.end(); ++b) {
          if (includes_tile_pair(is_same_block, pair_subset, a, b)) partner_tiles.push_back(b);
        }
        if (!partner_tiles.empty())
          sums[worker_index] += get_active_kernels<T>().accumulate_repulsion(
              local_accumulators, a, remote_accumulators, norms.data(), partner_tiles);
        if (worker_index == 0) poll_transfers();
      }
    });
  }
  return sums.sum();
}

/// Returns sum_j w_ij^2 (y_i - y_j), from the two sums that the kernel accumulates.
template <class T>
auto compute_net_force(const PointAccumulators<T>& accumulators, Index i) {
  return accumulators.kernel_sums[i] * map_to_eigen(accumulators.points).col(i) -
         map_to_eigen(accumulators.forces).col(i);
}

template <class T>
void compute_net_repulsion(PointAccumulators<T> block, View<T> repulsion) {
  parallel::run_parallel_for(repulsion.column_count, kPointGrainSize, [&](Range sample_range) {
    for (Index i = sample_range.first; i < sample_range.end(); ++i)
      map_to_eigen(repulsion).col(i) = compute_net_force(block, i);
  });
}

/// Replaces the points of one group by their repulsion, and returns the sum of w_ij over the group's pairs.
template <class T>
double process_group(std::span<const Index> member_indices, View<T> points) {
  const Range member_range{0, std::ssize(member_indices)};
  const Index padded_count = round_up(member_range.count, kPairTileSize);
  kernels::PaddedMatrix<T> member_points(points.row_count, padded_count);
  kernels::PaddedMatrix<T> forces(points.row_count, padded_count);
  Buffer<T> kernel_sums(padded_count, T{0});
  for (Index i = 0; i < member_range.count; ++i)
    map_to_eigen(member_points.get_view()).col(i) = map_to_eigen(points).col(member_indices[i]);
  // The kernel needs centred points.
  auto centred_points = map_to_eigen(member_points.get_view().slice_columns(member_range));
  Vector<T> sum = Vector<T>::Zero(points.row_count);
  for (const auto& point : centred_points.colwise()) sum += point;
  if (member_range.count > 0) centred_points.colwise() -= Vector<T>(sum / static_cast<T>(member_range.count));
  const PointAccumulators<T> accumulators{member_points.get_view().slice_columns(member_range),
                                          forces.get_view().slice_columns(member_range), kernel_sums.data()};
  const Vector<T> norms = compute_padded_norms(accumulators.points);

  double kernel_sum = 0;
  std::vector<Index> partner_tiles;
  for (Index a = 0; a * kPairTileSize < member_range.count; ++a) {
    partner_tiles.push_back(a);
    kernel_sum += get_active_kernels<T>().accumulate_repulsion(accumulators, a, accumulators, norms.data(),
                                                               partner_tiles);
  }
  for (Index i = 0; i < member_range.count; ++i)
    map_to_eigen(points).col(member_indices[i]) = compute_net_force(accumulators, i);
  return kernel_sum;
}

template <class T>
double compute_group_repulsion(const Index* member_indices, std::span<const Index> group_offsets,
                               View<T> points) {
  return parallel::run_parallel_reduce(std::ssize(group_offsets) - 1, 1, [&](Range group_range) {
    double kernel_sum = 0;
    for (Index g = group_range.first; g < group_range.end(); ++g)
      kernel_sum += process_group<T>(
          {member_indices + group_offsets[g], member_indices + group_offsets[g + 1]}, points);
    return kernel_sum;
  });
}

template <class T>
kernels::EdgeSums accumulate_attraction(backend::EdgeList<T> edge_list,
                                        kernels::EdgeGradientParameters<T> parameters,
                                        PointAccumulators<T> local_block, PointAccumulators<T> remote_block,
                                        PairSubset pair_subset, const PollFunction& poll_transfers) {
  const int worker_count = edge_list.worker_count;
  std::vector<kernels::EdgeSums> worker_sums(worker_count);
  for (int round_index = 0; round_index < worker_count; ++round_index) {
    parallel::run_workers(worker_count, [&](int worker_index) {
      const Range bucket = edge_list.buckets[round_index * worker_count + worker_index];
      Range edge_range{0, bucket.count};
      if (pair_subset != PairSubset::kAll)
        edge_range = edge_range.get_partition(pair_subset == PairSubset::kFirstHalf ? 0 : 1, 2);
      kernels::EdgeSums partial_sums = std::move(worker_sums[worker_index]);
      for (Index e = edge_range.first; e < edge_range.end(); e += kEdgesPerPoll) {
        get_active_kernels<T>().accumulate_attraction(
            std::span(edge_list.edges + bucket.first + e, edge_range.get_subrange(e, kEdgesPerPoll).count),
            parameters, local_block, remote_block, partial_sums);
        if (worker_index == 0) poll_transfers();
      }
      worker_sums[worker_index] = std::move(partial_sums);
    });
  }
  kernels::EdgeSums total_sums;
  for (const kernels::EdgeSums& sums : worker_sums) total_sums += sums;
  return total_sums;
}

template <class T>
std::vector<double> combine_forces(PointAccumulators<T> attraction, T repulsion_scale, T degree_scale,
                                   View<T> gradient, T* degrees) {
  Vector<T>::Map(degrees, gradient.column_count) =
      degree_scale * Vector<T>::Map(attraction.kernel_sums, gradient.column_count);
  return copy_values(
      parallel::run_parallel_reduce(gradient.column_count, kPointGrainSize, [&](Range sample_range) {
        Vector<double> virial = Vector<double>::Zero(gradient.row_count);
        for (Index j = sample_range.first; j < sample_range.end(); j += kTileSize) {
          const Range tile_range = sample_range.get_subrange(j, kTileSize);
          auto tile = map_to_eigen(gradient.slice_columns(tile_range));
          tile = 4 * (map_to_eigen(attraction.forces.slice_columns(tile_range)) - repulsion_scale * tile);
          virial += tile.cwiseProduct(map_to_eigen(attraction.points.slice_columns(tile_range)))
                        .rowwise()
                        .sum()
                        .template cast<double>();
        }
        return virial;
      }));
}

}  // namespace

template <class T>
void bind_pair_operations(Operations<T>& operations) {
  operations.centre_points = centre_points<T>;
  operations.accumulate_repulsion = accumulate_repulsion<T>;
  operations.compute_net_repulsion = compute_net_repulsion<T>;
  operations.compute_group_repulsion = compute_group_repulsion<T>;
  operations.build_endpoint_index = [](backend::EdgeList<T>, Index, Index) {
    return backend::PrivateIndex();
  };
  operations.accumulate_attraction = accumulate_attraction<T>;
  operations.combine_forces = combine_forces<T>;
}

template void bind_pair_operations(Operations<float>&);
template void bind_pair_operations(Operations<double>&);

}  // namespace ispnmf::cpu
