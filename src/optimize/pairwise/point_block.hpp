#pragma once

#include <tuple>

#include "backend/factors.hpp"
#include "matrix/products.hpp"
#include "parallel/ring.hpp"

namespace ispnmf::optimize {

/// A block of the embedding, padded for the pair kernels. It is the message that rotates on the ring.
template <class T>
struct PointBlock {
  Index rank = 0;
  MirroredBuffer<T> values;

  static Index pad_point_count(Index point_count) { return round_up(point_count, kernels::kPairTileSize); }

  /// Sets the points to the columns of `y` minus `mean`, and returns their maximum squared norm.
  double load_points(const MirroredMatrix<T>& y, const Vector<T>& mean) {
    const Index point_count = y.get_column_count();
    T* data =
        values.allocate_zeros_on_device(kernels::pad_row_count<T>(rank) * pad_point_count(point_count)).data;
    return backend::get_operations<T>().centre_points(y.read_on_device(), backend::get_span(mean),
                                                      kernels::make_padded_view(data, rank, point_count));
  }

  kernels::View<const T> get_points(Index point_count) const {
    return kernels::make_padded_view(values.read_on_device().data, rank, point_count);
  }

  /// Returns the number of values in the forces and kernel sums of `point_count` points.
  Index count_sum_values(Index point_count) const {
    return (kernels::pad_row_count<T>(rank) + 1) * pad_point_count(point_count);
  }

  /// Returns views on the device of `point_count` points, and of their forces and kernel sums in `sums`.
  kernels::PointAccumulators<T> get_accumulators(Index point_count, MirroredBuffer<T>& sums) const {
    return make_accumulators(get_points(point_count), point_count, sums.modify_on_device().data);
  }

  /// Returns views on the host of the forces and kernel sums alone.
  kernels::PointAccumulators<T> get_host_sums(Index point_count, MirroredBuffer<T>& sums) const {
    return make_accumulators({}, point_count, sums.modify_on_host().data());
  }

  kernels::PointAccumulators<T> make_accumulators(kernels::View<const T> points, Index point_count,
                                                  T* sums) const {
    return {points, kernels::make_padded_view(sums, rank, point_count),
            sums + kernels::pad_row_count<T>(rank) * pad_point_count(point_count)};
  }

  PointBlock make_empty_block() const { return {rank, {}}; }
  auto tie_arrays() { return std::tie(values.modify_on_host()); }
};

/// Processes every unordered pair of blocks once, and returns the forces and kernel sums of the local
/// samples. It calls `accumulate_pairs(ring_step, pair_subset, local_accumulators, remote_accumulators)`.
/// Collective.
template <class T, class PairAccumulator>
MirroredBuffer<T> reduce_point_pairs(const parallel::Communicator& comm,
                                     const parallel::Partition& sample_partition, PointBlock<T>& local_points,
                                     const PairAccumulator& accumulate_pairs) {
  const auto count_points = [&](int owner_rank) { return sample_partition.get_block(owner_rank).count; };
  const auto count_sum_values = [&](int owner_rank) {
    return local_points.count_sum_values(count_points(owner_rank));
  };
  // A sample has separate sums for its two roles, so that no two threads write to the same value.
  MirroredBuffer<T> local_role_sums;
  local_role_sums.allocate_zeros_on_device(count_sum_values(comm.get_rank()));
  MirroredBuffer<T> sums = parallel::reduce_block_pairs<T>(
      comm, local_points, count_sum_values,
      [&](const parallel::RingStep<PointBlock<T>>& ring_step, parallel::PairSubset pair_subset,
          MirroredBuffer<T>& remote_role_sums) {
        accumulate_pairs(
            ring_step, pair_subset,
            local_points.get_accumulators(count_points(comm.get_rank()), local_role_sums),
            ring_step.block.get_accumulators(count_points(ring_step.owner_rank), remote_role_sums));
      });
  backend::get_operations<T>().add_values(local_role_sums.read_on_device().data, sums.get_value_count(),
                                          sums.modify_on_device().data);
  return sums;
}

}  // namespace ispnmf::optimize
