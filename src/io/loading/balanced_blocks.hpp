#pragma once

#include <ranges>

#include "matrix/repartition.hpp"

namespace ispnmf::io {

/// Concatenates the distributed matrices whose local samples are `blocks`, and returns this process's range
/// of the result. The ranges have equal cost, where a sample costs 1 plus its entry count. Collective.
template <class T>
matrix::ColumnBlock<T> concatenate_balanced(const parallel::Communicator& comm,
                                            std::vector<matrix::ColumnBlock<T>> blocks) {
  std::vector<Index> first_costs;  // the cost of all samples before each local block
  first_costs.reserve(blocks.size());
  Index total_cost = 0;
  for (const matrix::ColumnBlock<T>& block : blocks) {
    const parallel::Partition costs =
        comm.gather_partition(std::ssize(block.values) + block.get_column_count());
    first_costs.push_back(total_cost + costs.get_block(comm.get_rank()).first);
    total_cost += costs.get_total_count();
  }
  const auto cost_partition = parallel::Partition::make_even_partition(total_cost, comm.get_size());
  matrix::ColumnBlock<T> joined_block;
  joined_block.clear_columns(blocks[0].feature_count, blocks[0].is_sparse);
  comm.run_and_propagate_errors([&] {
    const Index max_entry_count =
        cost_partition.get_block(comm.get_rank()).count + joined_block.feature_count;
    joined_block.values.reserve(max_entry_count);
    if (joined_block.is_sparse) joined_block.feature_indices.reserve(max_entry_count);
  });
  for (auto&& [block, first_cost] : std::views::zip(blocks, first_costs)) {
    std::vector<Index> sample_counts(comm.get_size());
    for (Index j = 0; j < block.get_column_count(); ++j)
      ++sample_counts[cost_partition.find_owner(first_cost + block.column_offsets[j] + j)];
    if (comm.get_size() > 1) block = matrix::exchange_columns(comm, block, sample_counts);
    for (Index j = 0; j < block.get_column_count(); ++j) joined_block.append_column(block, j);
    block = {};
  }
  return joined_block;
}

}  // namespace ispnmf::io
