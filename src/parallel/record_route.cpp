#include "parallel/record_route.hpp"

#include <cmath>

#include "core/grouping.hpp"

namespace ispnmf::parallel {

RecordRoute::RecordRoute(const Communicator& comm, Buffer<std::int32_t> keys,
                         const std::function<int(std::int32_t)>& get_destination,
                         int max_direct_process_count)
    : received_keys_(std::move(keys)) {
  // Each stage moves a record by one digit of its distance in ranks, in base `radix`.
  const int process_count = comm.get_size();
  const int radix = process_count <= max_direct_process_count
                        ? process_count
                        : static_cast<int>(std::ceil(std::sqrt(process_count)));
  for (int stride = 1; stride < process_count; stride *= radix) {
    std::vector<int> next_ranks;
    next_ranks.reserve(received_keys_.size());
    std::vector<Index> send_counts(process_count);
    for (const std::int32_t key : received_keys_) {
      const int distance = (get_destination(key) - comm.get_rank() + process_count) % process_count;
      ++send_counts[next_ranks.emplace_back(comm.get_neighbour_rank(distance / stride % radix * stride))];
    }
    std::vector<Index> receive_counts(process_count);
    receive_counts[comm.get_rank()] = send_counts[comm.get_rank()];
    MessageBatch messages(comm);
    for (int distance = stride; distance < std::min(stride * radix, process_count); distance += stride) {
      const int source_rank = comm.get_neighbour_rank(-distance);
      const int destination_rank = comm.get_neighbour_rank(distance);
      messages.post_receive(std::span(&receive_counts[source_rank], 1), source_rank);
      messages.post_send(std::span(&send_counts[destination_rank], 1), destination_rank);
    }
    messages.wait_for_requests();

    std::vector<Index> send_order;
    if (!std::ranges::is_sorted(next_ranks))
      send_order.assign_range(Grouping(next_ranks, process_count).get_sorted_indices());
    stages_.push_back({std::move(send_order), RecordExchange(comm, send_counts, receive_counts)});
    received_keys_ = stages_.back().send_records(std::move(received_keys_), 1);
  }
}

}  // namespace ispnmf::parallel
