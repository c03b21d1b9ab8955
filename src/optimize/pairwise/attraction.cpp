#include "optimize/pairwise/attraction.hpp"

namespace ispnmf::optimize {
namespace {

/// Accumulates the attraction while the blocks of `local_points` rotate on the ring.
/// `get_group_indices(owner_rank)` returns the groups of a block, or nothing.
template <class T>
Attraction<T> attract_on_ring(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
                              const graph::EdgeSet<T>& edges,
                              kernels::EdgeGradientParameters<T> gradient_parameters,
                              const std::function<std::vector<std::int32_t>(int)>& get_group_indices,
                              PointBlock<T>& local_points) {
  const std::vector<std::int32_t> local_groups = get_group_indices(comm.get_rank());
  const backend::UploadedArray uploaded_local_groups(local_groups);
  gradient_parameters.local_groups = uploaded_local_groups.get_data();
  kernels::EdgeSums edge_sums;
  MirroredBuffer<T> sums = reduce_point_pairs(
      comm, sample_partition, local_points,
      [&](const parallel::RingStep<PointBlock<T>>& ring_step, parallel::PairSubset pair_subset,
          const kernels::PointAccumulators<T>& local_block,
          const kernels::PointAccumulators<T>& remote_block) {
        const bool is_remote = ring_step.step > 0;
        const std::vector<std::int32_t> remote_groups =
            is_remote ? get_group_indices(ring_step.owner_rank) : std::vector<std::int32_t>();
        const backend::UploadedArray uploaded_remote_groups(remote_groups);
        gradient_parameters.remote_groups =
            (is_remote ? uploaded_remote_groups : uploaded_local_groups).get_data();
        // Edges between two processes were assigned to one of them when they were stored.
        edge_sums += backend::get_operations<T>().accumulate_attraction(
            edges.get_edges(ring_step.step), gradient_parameters, local_block, remote_block,
            is_remote ? parallel::PairSubset::kAll : pair_subset, ring_step.get_poll_function());
      });
  edge_sums.squared_difference_sums.resize(local_points.rank);
  return {std::move(sums), std::move(edge_sums)};
}

/// Fetches the points of the halo, accumulates the attraction among them, and returns the sums to their
/// owners.
template <class T>
Attraction<T> attract_in_halo(const graph::EdgeSet<T>& edges,
                              const kernels::EdgeGradientParameters<T>& gradient_parameters,
                              const RandomGroups* groups, Index sample_count,
                              const PointBlock<T>& local_points) {
  const graph::Halo& halo = *edges.get_halo();
  const Index rank = local_points.rank;
  const Index copy_count = std::ssize(halo.get_sample_ids());
  PointBlock<T> copies{rank, {}};
  copies.load_points(
      Matrix<T>::Map(halo.fetch_columns(kernels::make_padded_view(local_points.values.read_on_host().data(),
                                                                  rank, sample_count))
                         .data(),
                     rank, copy_count),
      Vector<T>::Zero(rank));
  const auto get_group_indices = [&](int /*owner_rank*/) {
    return groups != nullptr ? groups->assign_groups(halo.get_sample_ids()) : std::vector<std::int32_t>();
  };
  Attraction<T> attraction = attract_on_ring<T>({}, parallel::Partition({copy_count}), edges,
                                                gradient_parameters, get_group_indices, copies);

  const kernels::PointAccumulators<T> copy_sums = copies.get_host_sums(copy_count, attraction.sums);
  Buffer<T> records((rank + 1) * copy_count);
  parallel::run_parallel_for(copy_count, 1024, [&](Range copy_range) {
    for (Index i = copy_range.first; i < copy_range.end(); ++i)
      *std::copy_n(copy_sums.forces.get_pointer(0, i), rank, &records[i * (rank + 1)]) =
          copy_sums.kernel_sums[i];
  });
  attraction.sums = Buffer<T>(local_points.count_sum_values(sample_count), T{0});
  const kernels::PointAccumulators<T> sums = local_points.get_host_sums(sample_count, attraction.sums);
  halo.return_records(std::move(records), rank + 1, [&](Index j, const T* record) {
    matrix::map_to_eigen(sums.forces).col(j) += Vector<T>::Map(record, rank);
    sums.kernel_sums[j] += record[rank];
  });
  return attraction;
}

}  // namespace

template <class T>
Attraction<T> compute_attraction(const parallel::Communicator& comm,
                                 const parallel::Partition& sample_partition, const graph::EdgeSet<T>& edges,
                                 kernels::EdgeGradientParameters<T> gradient_parameters,
                                 const RandomGroups* groups, PointBlock<T>& local_points) {
  if (edges.get_halo() != nullptr)
    return attract_in_halo(edges, gradient_parameters, groups,
                           sample_partition.get_block(comm.get_rank()).count, local_points);
  const auto get_group_indices = [&](int owner_rank) {
    return groups != nullptr ? groups->assign_groups(sample_partition.get_block(owner_rank))
                             : std::vector<std::int32_t>();
  };
  return attract_on_ring<T>(comm, sample_partition, edges, gradient_parameters, get_group_indices,
                            local_points);
}

template Attraction<float> compute_attraction(const parallel::Communicator&, const parallel::Partition&,
                                              const graph::EdgeSet<float>&,
                                              kernels::EdgeGradientParameters<float>, const RandomGroups*,
                                              PointBlock<float>&);
template Attraction<double> compute_attraction(const parallel::Communicator&, const parallel::Partition&,
                                               const graph::EdgeSet<double>&,
                                               kernels::EdgeGradientParameters<double>, const RandomGroups*,
                                               PointBlock<double>&);

}  // namespace ispnmf::optimize
