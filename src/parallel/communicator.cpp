#include "parallel/communicator.hpp"

#include <algorithm>
#include <format>
#include <limits>
#include <new>
#include <string>

#include "core/stopwatch.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::parallel {
namespace {

MPI_Datatype get_mpi_type(DataType type) {
  switch (type) {
    case DataType::kFloat:
      return MPI_FLOAT;
    case DataType::kDouble:
      return MPI_DOUBLE;
    case DataType::kInt32:
      return MPI_INT32_T;
    case DataType::kInt64:
      break;
  }
  return MPI_INT64_T;
}

/// MPI counts are of type int. The largest collective carries W, whose size is checked before a fit starts.
int narrow_count(Index count) {
  if (count > std::numeric_limits<int>::max())
    throw Error(std::format("a collective of {} values exceeds MPI's limit of 2^31 - 1", count));
  return static_cast<int>(count);
}

MPI_Comm duplicate_communicator(MPI_Comm parent_handle) {
  MPI_Comm duplicate_handle = MPI_COMM_NULL;
  MPI_Comm_dup(parent_handle, &duplicate_handle);
  return duplicate_handle;
}

}  // namespace

TrafficCounters TrafficCounters::operator-(const TrafficCounters& other) const {
  return {message_count - other.message_count, message_bytes - other.message_bytes,
          collective_count - other.collective_count, collective_bytes - other.collective_bytes,
          seconds - other.seconds};
}

Communicator::Communicator(MPI_Comm parent_handle)
    : Communicator(duplicate_communicator(parent_handle), AdoptHandle{}) {}

Communicator::Communicator(MPI_Comm owned_handle, AdoptHandle /*tag*/) : handle_(owned_handle) {
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

Communicator::~Communicator() {
  if (!is_serial()) MPI_Comm_free(&handle_);
}

Communicator Communicator::split_by_node() const {
  if (is_serial()) return {};
  MPI_Comm node_handle = MPI_COMM_NULL;
  MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node_handle);
  return {node_handle, AdoptHandle{}};
}

Communicator Communicator::split_by_group(int group_index) const {
  if (is_serial()) return {};
  MPI_Comm group_handle = MPI_COMM_NULL;
  MPI_Comm_split(handle_, group_index, rank_, &group_handle);
  return {group_handle, AdoptHandle{}};
}

void Communicator::run_and_propagate_errors(const std::function<void()>& local_operation) const {
  bool has_failed = true;
  bool is_input_error = false;
  std::string option_name;
  std::string message;
  try {
    local_operation();
    has_failed = false;
  } catch (const OptionError& error) {
    option_name = error.get_option_name();
    message = error.get_reason();
  } catch (const InputError& error) {
    is_input_error = true;
    message = error.what();
  } catch (const std::bad_alloc&) {
    message = std::format("out of memory on process {}; use more nodes", rank_);
  } catch (const std::exception& error) {
    message = error.what();
  }
  const int first_failed_rank = -reduce_max(has_failed ? -rank_ : -size_);
  if (first_failed_rank == size_) return;
  broadcast_value(is_input_error, first_failed_rank);
  broadcast_value(option_name, first_failed_rank);
  broadcast_value(message, first_failed_rank);
  if (!option_name.empty()) throw OptionError(option_name, message);
  if (is_input_error) throw InputError(message);
  throw Error(message);
}

void Communicator::run_on_root(const std::function<void()>& operation) const {
  run_and_propagate_errors([&] {
    if (is_root()) operation();
  });
}

void Communicator::run_collective(Index byte_count, const std::function<void()>& mpi_call) const {
  traffic_.collective_count += 1;
  traffic_.collective_bytes += byte_count;
  if (is_serial()) return;
  const Stopwatch stopwatch;
  mpi_call();
  traffic_.seconds += stopwatch.get_elapsed_seconds();
}

void Communicator::reduce_array(const NumericArray& array, MPI_Op operation) const {
  run_collective(get_byte_count(array), [&] {
    MPI_Allreduce(MPI_IN_PLACE, const_cast<void*>(array.data),
                  narrow_count(array.row_count * array.column_count), get_mpi_type(array.data_type),
                  operation, handle_);
  });
}

void Communicator::reduce_scatter_rows(const NumericArray& array, const Partition& row_partition) const {
  run_collective(get_byte_count(array), [&] {
    std::vector<int> counts(size_);
    for (int p = 0; p < size_; ++p)
      counts[p] = narrow_count(row_partition.get_block(p).count * array.column_count);
    MPI_Reduce_scatter(MPI_IN_PLACE, const_cast<void*>(array.data), counts.data(),
                       get_mpi_type(array.data_type), MPI_SUM, handle_);
  });
}

void Communicator::all_gather_rows(const NumericArray& array, const Partition& row_partition) const {
  run_collective(get_byte_count(array), [&] {
    std::vector<int> counts(size_);
    std::vector<int> offsets(size_);
    for (int p = 0; p < size_; ++p) {
      counts[p] = narrow_count(row_partition.get_block(p).count * array.column_count);
      offsets[p] = narrow_count(row_partition.get_block(p).first * array.column_count);
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, const_cast<void*>(array.data), counts.data(),
                   offsets.data(), get_mpi_type(array.data_type), handle_);
  });
}

void Communicator::broadcast_bytes(std::span<std::byte> bytes, int source_rank) const {
  run_collective(std::ssize(bytes), [&] {
    MPI_Bcast(bytes.data(), narrow_count(std::ssize(bytes)), MPI_BYTE, source_rank, handle_);
  });
}

void Communicator::all_gather_bytes(void* buffer, int bytes_per_process) const {
  run_collective(Index{bytes_per_process} * size_, [&] {
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, buffer, bytes_per_process, MPI_BYTE, handle_);
  });
}

std::vector<Index> Communicator::exchange_counts(const std::vector<Index>& send_counts) const {
  std::vector<Index> receive_counts = send_counts;
  run_collective(Index{8} * size_, [&] {
    MPI_Alltoall(send_counts.data(), 1, MPI_INT64_T, receive_counts.data(), 1, MPI_INT64_T, handle_);
  });
  return receive_counts;
}

}  // namespace ispnmf::parallel
