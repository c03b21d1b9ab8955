#pragma once

#include <functional>
#include <ranges>

#include "parallel/transfer.hpp"

namespace ispnmf::parallel {

/// An all-to-all exchange of records, and of replies to them, that makes no collective call. With many
/// processes, a record is relayed once, so a process has about 2 sqrt(p) peers instead of p.
class RecordRoute {
 public:
  /// The process count above which messages cost more than relaying their bytes.
  static constexpr int kMaxDirectProcessCount = 128;

  /// Record i goes to process `get_destination(keys[i])`. Every process must call every method.
  RecordRoute(const Communicator& comm, Buffer<std::int32_t> keys,
              const std::function<int(std::int32_t)>& get_destination,
              int max_direct_process_count = kMaxDirectProcessCount);

  /// Returns the keys of the records that this process receives, in their order.
  const Buffer<std::int32_t>& get_received_keys() const { return received_keys_; }

  /// Takes `record_width` values per key, and returns as many per received key.
  template <class V>
  Buffer<V> send_records(Buffer<V> records, Index record_width = 1) const {
    for (const Stage& stage : stages_) records = stage.send_records(std::move(records), record_width);
    return records;
  }

  /// The inverse of `send_records`.
  template <class V>
  Buffer<V> return_replies(Buffer<V> replies, Index record_width = 1) const {
    for (const Stage& stage : stages_ | std::views::reverse)
      replies = stage.return_replies(replies, record_width);
    return replies;
  }

 private:
  struct Stage {
    template <class V>
    Buffer<V> send_records(Buffer<V> records, Index record_width) const {
      if (send_order.empty()) return exchange.send_records(records, record_width);
      Buffer<V> sorted_records(records.size());
      for (Index i = 0; i < std::ssize(send_order); ++i)
        std::copy_n(&records[send_order[i] * record_width], record_width, &sorted_records[i * record_width]);
      return exchange.send_records(sorted_records, record_width);
    }

    template <class V>
    Buffer<V> return_replies(const Buffer<V>& replies, Index record_width) const {
      Buffer<V> sorted_replies = exchange.return_replies(replies, record_width);
      if (send_order.empty()) return sorted_replies;
      Buffer<V> records(sorted_replies.size());
      for (Index i = 0; i < std::ssize(send_order); ++i)
        std::copy_n(&sorted_replies[i * record_width], record_width, &records[send_order[i] * record_width]);
      return records;
    }

    std::vector<Index> send_order;  // sorts the records by next hop; empty if they are sorted
    RecordExchange exchange;
  };

  std::vector<Stage> stages_;
  Buffer<std::int32_t> received_keys_;
};

}  // namespace ispnmf::parallel
