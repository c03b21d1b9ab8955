#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::parallel {

/// A set of nonblocking messages of any size. Sender and receiver must post them in the same order, with
/// equal sizes.
class MessageBatch {
 public:
  explicit MessageBatch(const Communicator& comm) : comm_(comm) {}

  template <class Values>
  void post_send(const Values& values, int destination_rank) {
    send_bytes(std::as_bytes(std::span(values)), destination_rank);
  }

  template <class Values>
  void post_receive(Values&& values, int source_rank) {
    receive_bytes(std::as_writable_bytes(std::span(values)), source_rank);
  }

  /// Drives MPI progress, because a large message advances only inside MPI calls. Call it from the main
  /// thread.
  void poll_requests();
  void wait_for_requests();

 private:
  void send_bytes(std::span<const std::byte> bytes, int destination_rank);
  void receive_bytes(std::span<std::byte> bytes, int source_rank);

  const Communicator& comm_;
  std::vector<MPI_Request> requests_;
};

/// An all-to-all exchange of records that are sorted by destination rank, and the reverse exchange for
/// replies.
class RecordExchange {
 public:
  /// `send_counts[p]` is the number of records for process p. Every method is collective.
  RecordExchange(const Communicator& comm, const std::vector<Index>& send_counts)
      : RecordExchange(comm, send_counts, comm.exchange_counts(send_counts)) {}
  RecordExchange(const Communicator& comm, const std::vector<Index>& send_counts,
                 const std::vector<Index>& receive_counts)
      : comm_(&comm), send_partition_(send_counts), receive_partition_(receive_counts) {}

  /// Returns the received records, ordered by source rank. A record has `record_width` values.
  template <class V>
  Buffer<V> send_records(const Buffer<V>& records, Index record_width = 1) const {
    return exchange_records(records, record_width, send_partition_, receive_partition_);
  }

  /// Takes one reply for each record received, and returns one for each record sent.
  template <class V>
  Buffer<V> return_replies(const Buffer<V>& replies, Index record_width = 1) const {
    return exchange_records(replies, record_width, receive_partition_, send_partition_);
  }

 private:
  template <class V>
  Buffer<V> exchange_records(const Buffer<V>& records, Index record_width, const Partition& send_partition,
                             const Partition& receive_partition) const {
    Buffer<V> received_records(receive_partition.get_total_count() * record_width);
    const auto get_records = [record_width](auto& values, Range range) {
      return std::span(values).subspan(range.first * record_width, range.count * record_width);
    };
    MessageBatch messages(*comm_);
    for (int distance = 1; distance < comm_->get_size(); ++distance) {
      const int source_rank = comm_->get_neighbour_rank(-distance);
      const int destination_rank = comm_->get_neighbour_rank(distance);
      messages.post_receive(get_records(received_records, receive_partition.get_block(source_rank)),
                            source_rank);
      messages.post_send(get_records(records, send_partition.get_block(destination_rank)), destination_rank);
    }
    std::ranges::copy(get_records(records, send_partition.get_block(comm_->get_rank())),
                      get_records(received_records, receive_partition.get_block(comm_->get_rank())).begin());
    messages.wait_for_requests();
    return received_records;
  }

  const Communicator* comm_;
  Partition send_partition_;
  Partition receive_partition_;
};

/// Returns the records for this process. It calls `generate_records(send_record)` twice, which must call
/// `send_record(destination_rank, record)` for each. Collective.
template <class V, class Generator>
Buffer<V> send_generated_records(const Communicator& comm, const Generator& generate_records) {
  std::vector<Index> send_counts(comm.get_size());
  generate_records([&](int destination_rank, const V& /*record*/) { ++send_counts[destination_rank]; });
  std::vector<Index> next_offsets(comm.get_size());
  std::exclusive_scan(send_counts.begin(), send_counts.end(), next_offsets.begin(), Index{0});
  Buffer<V> records(next_offsets.back() + send_counts.back());
  generate_records(
      [&](int destination_rank, const V& record) { records[next_offsets[destination_rank]++] = record; });
  return RecordExchange(comm, send_counts).send_records(records);
}

/// Returns the `values` of all processes in rank order on process 0, and an empty buffer elsewhere.
/// Collective.
template <class V>
Buffer<V> gather_to_root(const Communicator& comm, std::span<const V> values) {
  std::vector<Index> send_counts(comm.get_size());
  send_counts[0] = std::ssize(values);
  return RecordExchange(comm, send_counts).send_records(Buffer<V>(values.begin(), values.end()));
}

}  // namespace ispnmf::parallel
