#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "core/array.hpp"
#include "parallel/partition.hpp"

namespace ispnmf::parallel {

/// The communication counters of one process.
struct TrafficCounters {
  Index message_count = 0;  ///< point-to-point messages sent
  Index message_bytes = 0;
  Index collective_count = 0;
  Index collective_bytes = 0;  ///< the sum of the buffer sizes, not the volume that MPI's algorithm moves
  double seconds = 0;          ///< time blocked in MPI, which includes waiting for slower processes

  TrafficCounters operator-(const TrafficCounters& other) const;
};

/// A private duplicate of an MPI communicator, or the serial communicator. Every call that communicates is
/// collective.
class Communicator {
 public:
  /// Creates the serial communicator. It makes no MPI call, so MPI need not be initialized.
  Communicator() = default;
  explicit Communicator(MPI_Comm parent_handle);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  int get_rank() const { return rank_; }
  int get_size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  bool is_serial() const { return handle_ == MPI_COMM_NULL; }
  MPI_Comm get_handle() const { return handle_; }
  const TrafficCounters& get_traffic() const { return traffic_; }

  /// Returns (rank + distance) mod size. `distance` may be negative.
  int get_neighbour_rank(int distance) const { return ((rank_ + distance) % size_ + size_) % size_; }

  /// Returns the communicator of the processes on this process's node.
  Communicator split_by_node() const;

  /// Returns the communicator of the processes that pass the same `group_index`, in rank order.
  Communicator split_by_group(int group_index) const;

  /// Runs `local_operation`. If it throws on any process, throws the lowest rank's Error on all of them.
  void run_and_propagate_errors(const std::function<void()>& local_operation) const;

  /// Runs `operation` on process 0 only, and propagates its errors to all processes.
  void run_on_root(const std::function<void()>& operation) const;

  /// These reduce a scalar, vector or matrix element by element.
  template <class V>
  V reduce_sum(V value) const {
    reduce_array(view_array(value), MPI_SUM);
    return value;
  }
  template <class V>
  V reduce_max(V value) const {
    reduce_array(view_array(value), MPI_MAX);
    return value;
  }
  bool reduce_any(bool flag) const { return reduce_max(flag ? 1 : 0) != 0; }

  /// Sends a trivially copyable value, a string or a vector from `source_rank` to all processes.
  template <class V>
  void broadcast_value(V& value, int source_rank = 0) const {
    if constexpr (std::is_trivially_copyable_v<V>) {
      broadcast_bytes(std::as_writable_bytes(std::span(&value, 1)), source_rank);
    } else {
      std::size_t element_count = value.size();
      broadcast_value(element_count, source_rank);
      value.resize(element_count);
      broadcast_bytes(std::as_writable_bytes(std::span(value)), source_rank);
    }
  }

  /// Returns the trivially copyable `value` of every process, in rank order.
  template <class V>
  std::vector<V> all_gather(const V& value) const {
    std::vector<V> values(size_, value);
    all_gather_bytes(values.data(), sizeof(V));
    return values;
  }

  /// Sends `send_counts[p]` to process p, and returns the count received from each process.
  std::vector<Index> exchange_counts(const std::vector<Index>& send_counts) const;

  /// Returns the partition in which this process owns `local_count` indices.
  Partition gather_partition(Index local_count) const { return Partition(all_gather(local_count)); }

  /// Sums `matrix` over the processes. Each receives its block of columns in the leading columns of `matrix`.
  template <class M>
  void reduce_scatter(M& matrix, const Partition& column_partition) const {
    reduce_scatter_rows(view_array(matrix), column_partition);
  }

  /// Completes `matrix`, of which each process has filled its block of columns.
  template <class M>
  void all_gather_columns(M& matrix, const Partition& column_partition) const {
    all_gather_rows(view_array(matrix), column_partition);
  }

 private:
  friend class MessageBatch;
  struct AdoptHandle {};
  Communicator(MPI_Comm owned_handle, AdoptHandle /*tag*/);

  // These three write through `array`, which views a mutable value of the caller.
  void reduce_array(const NumericArray& array, MPI_Op operation) const;
  void reduce_scatter_rows(const NumericArray& array, const Partition& row_partition) const;
  void all_gather_rows(const NumericArray& array, const Partition& row_partition) const;

  void broadcast_bytes(std::span<std::byte> bytes, int source_rank) const;
  void all_gather_bytes(void* buffer, int bytes_per_process) const;

  /// Counts the traffic of `mpi_call`. The serial communicator skips the call, so with one process the
  /// buffers must already hold the result.
  void run_collective(Index byte_count, const std::function<void()>& mpi_call) const;

  MPI_Comm handle_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  mutable TrafficCounters traffic_;
};

}  // namespace ispnmf::parallel
