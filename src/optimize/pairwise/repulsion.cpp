#include "optimize/pairwise/repulsion.hpp"

#include "core/grouping.hpp"

#include "parallel/record_route.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::optimize {
namespace {

/// Replaces `records`, which have `rank` values each, by the result of `exchange_buffer`, and returns them as
/// columns on the device. With one process, the exchange is the identity.
template <class T>
kernels::View<T> exchange_columns(const parallel::Communicator& comm, Index rank, MirroredBuffer<T>& records,
                                  const std::function<Buffer<T>(Buffer<T>)>& exchange_buffer) {
  if (comm.get_size() > 1) records = exchange_buffer(std::move(records.modify_on_host()));
  return {records.modify_on_device().data, rank, records.get_value_count() / rank, 1, rank};
}

}  // namespace

template <class T>
double compute_exact_repulsion(const parallel::Communicator& comm,
                               const parallel::Partition& sample_partition, PointBlock<T>& local_points,
                               MirroredMatrix<T>& repulsion, Vector<T>* kernel_sums) {
  const Index sample_count = sample_partition.get_block(comm.get_rank()).count;
  double half_z = 0;
  MirroredBuffer<T> sums = reduce_point_pairs(
      comm, sample_partition, local_points,
      [&](const parallel::RingStep<PointBlock<T>>& ring_step, parallel::PairSubset pair_subset,
          const kernels::PointAccumulators<T>& local_block,
          const kernels::PointAccumulators<T>& remote_block) {
        half_z += backend::get_operations<T>().accumulate_repulsion(local_block, remote_block, pair_subset,
                                                                    ring_step.get_poll_function());
      });
  backend::get_operations<T>().compute_net_repulsion(
      local_points.get_accumulators(sample_count, sums),
      repulsion.allocate_on_device(local_points.rank, sample_count));
  if (kernel_sums != nullptr)
    *kernel_sums = Vector<T>::Map(local_points.get_host_sums(sample_count, sums).kernel_sums, sample_count);
  return 2 * half_z;
}

RandomGroups::RandomGroups(Index sample_count, Index group_size, std::uint64_t seed, Index draw_index)
    : rng_(seed, RandomStreamId::kGroups),
      group_count_(ceil_div(sample_count, group_size)),
      draw_index_(draw_index) {}

std::vector<std::int32_t> RandomGroups::draw_groups(std::ranges::random_access_range auto sample_ids) const {
  std::vector<std::int32_t> group_indices(std::ranges::size(sample_ids));
  parallel::run_parallel_for(std::ssize(group_indices), 4096, [&](Range index_range) {
    for (Index j = index_range.first; j < index_range.end(); ++j)
      group_indices[j] = static_cast<std::int32_t>(rng_.draw_index(group_count_, sample_ids[j], draw_index_));
  });
  return group_indices;
}

std::vector<std::int32_t> RandomGroups::assign_groups(Range sample_range) const {
  return draw_groups(std::views::iota(sample_range.first, sample_range.end()));
}

std::vector<std::int32_t> RandomGroups::assign_groups(std::span<const std::int32_t> sample_ids) const {
  return draw_groups(sample_ids);
}

template <class T>
PairSums compute_group_repulsion(const parallel::Communicator& comm,
                                 const parallel::Partition& sample_partition, const RandomGroups& groups,
                                 const PointBlock<T>& local_points, MirroredMatrix<T>& repulsion) {
  const Index rank = local_points.rank;
  const Index sample_count = sample_partition.get_block(comm.get_rank()).count;
  const auto group_partition =
      parallel::Partition::make_even_partition(groups.get_group_count(), comm.get_size());
  const std::vector<std::int32_t> sample_groups =
      groups.assign_groups(sample_partition.get_block(comm.get_rank()));
  const Grouping samples_by_group(sample_groups, groups.get_group_count());
  const backend::Operations<T>& operations = backend::get_operations<T>();

  const backend::UploadedArray<Index> sample_indices(samples_by_group.get_sorted_indices());
  MirroredBuffer<T> records;
  operations.gather_columns(
      local_points.get_points(sample_count), sample_indices.get_data(),
      {records.allocate_on_device(rank * sample_count).data, rank, sample_count, 1, rank});
  Buffer<std::int32_t> record_groups;
  record_groups.reserve(sample_count);
  for (std::int32_t group_index = 0; group_index < groups.get_group_count(); ++group_index)
    record_groups.insert(record_groups.end(), samples_by_group[group_index].size(), group_index);
  const parallel::RecordRoute route(comm, std::move(record_groups), [&](std::int32_t group_index) {
    return group_partition.find_owner(group_index);
  });
  const kernels::View<T> member_points = exchange_columns<T>(
      comm, rank, records, [&](Buffer<T> values) { return route.send_records(std::move(values), rank); });
  const Grouping members(route.get_received_keys(), groups.get_group_count());

  const Range local_groups = group_partition.get_block(comm.get_rank());
  const backend::UploadedArray<Index> member_indices(members.get_sorted_indices());
  PairSums sums{2 * operations.compute_group_repulsion(
                        member_indices.get_data(),
                        members.get_group_offsets().subspan(local_groups.first, local_groups.count + 1),
                        member_points)};
  for (Index group_index = local_groups.first; group_index < local_groups.end(); ++group_index)
    sums.pair_count +=
        static_cast<double>(std::ssize(members[group_index]) * (std::ssize(members[group_index]) - 1));

  const kernels::View<T> forces = exchange_columns<T>(
      comm, rank, records, [&](Buffer<T> values) { return route.return_replies(std::move(values), rank); });
  operations.scatter_columns(forces, sample_indices.get_data(),
                             repulsion.allocate_on_device(rank, sample_count));
  return sums;
}

#define ISPNMF_INSTANTIATE(T)                                                                          \
  template double compute_exact_repulsion(const parallel::Communicator&, const parallel::Partition&,   \
                                          PointBlock<T>&, MirroredMatrix<T>&, Vector<T>*);             \
  template PairSums compute_group_repulsion(const parallel::Communicator&, const parallel::Partition&, \
                                            const RandomGroups&, const PointBlock<T>&, MirroredMatrix<T>&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::optimize
