#pragma once

#include "matrix/column_block.hpp"
#include "parallel/transfer.hpp"

namespace ispnmf::matrix {

/// Sends the columns of `local_block` to the processes in rank order, `sample_counts[p]` of them to process
/// p. Collective.
template <class T>
ColumnBlock<T> exchange_columns(const parallel::Communicator& comm, const ColumnBlock<T>& local_block,
                                const std::vector<Index>& sample_counts) {
  const parallel::Partition destinations(sample_counts);
  std::vector<Index> entry_counts(comm.get_size());
  Buffer<Index> column_sizes;
  for (Index j = 0; j < local_block.get_column_count(); ++j)
    entry_counts[destinations.find_owner(j)] += column_sizes.emplace_back(local_block.get_entry_count(j));
  const parallel::RecordExchange exchange(comm, entry_counts);
  ColumnBlock<T> received_block{
      local_block.feature_count, local_block.is_sparse, {0}, exchange.send_records(local_block.values), {}};
  if (local_block.is_sparse)
    received_block.feature_indices = exchange.send_records(local_block.feature_indices);
  for (const Index column_size : parallel::RecordExchange(comm, sample_counts).send_records(column_sizes))
    received_block.column_offsets.push_back(received_block.column_offsets.back() + column_size);
  return received_block;
}

/// Redistributes the samples so that each process has its block of `target_partition`. Collective.
template <class T>
ColumnBlock<T> repartition_columns(const parallel::Communicator& comm, const ColumnBlock<T>& local_block,
                                   const parallel::Partition& target_partition) {
  const Range local_range = comm.gather_partition(local_block.get_column_count()).get_block(comm.get_rank());
  std::vector<Index> sample_counts(comm.get_size());
  for (Index j = local_range.first; j < local_range.end(); ++j)
    ++sample_counts[target_partition.find_owner(j)];
  return exchange_columns(comm, local_block, sample_counts);
}

}  // namespace ispnmf::matrix
