#pragma once

#include "core/grouping.hpp"
#include "parallel/transfer.hpp"

namespace ispnmf::parallel {

/// Returns the records at `global_indices` of an array that is partitioned across the processes. Each record
/// has `record_width` values. Collective.
template <class V>
Buffer<V> fetch_records(const Communicator& comm, std::span<const V> local_records,
                        std::span<const Index> global_indices, Index record_width = 1) {
  const Partition partition = comm.gather_partition(std::ssize(local_records) / record_width);
  std::vector<int> owner_ranks;
  std::vector<Index> request_counts(comm.get_size());
  for (const Index global_index : global_indices)
    ++request_counts[owner_ranks.emplace_back(partition.find_owner(global_index))];
  const Grouping owner_grouping(owner_ranks, comm.get_size());
  Buffer<Index> requests;
  for (const Index request_index : owner_grouping.get_sorted_indices())
    requests.push_back(global_indices[request_index]);

  const RecordExchange exchange(comm, request_counts);
  Buffer<V> responses;
  for (const Index global_index : exchange.send_records(requests)) {
    const V* record =
        local_records.data() + (global_index - partition.get_block(comm.get_rank()).first) * record_width;
    responses.insert(responses.end(), record, record + record_width);
  }
  responses = exchange.return_replies(responses, record_width);
  Buffer<V> records(responses.size());
  for (Index i = 0; i < std::ssize(global_indices); ++i)
    std::copy_n(&responses[i * record_width], record_width,
                &records[owner_grouping.get_sorted_indices()[i] * record_width]);
  return records;
}

}  // namespace ispnmf::parallel
