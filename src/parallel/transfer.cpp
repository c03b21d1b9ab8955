#include "parallel/transfer.hpp"

#include "core/stopwatch.hpp"

namespace ispnmf::parallel {
namespace {

constexpr Index kMaxMessageBytes = Index{1} << 30;  // bytes; MPI counts in int

}  // namespace

void MessageBatch::send_bytes(std::span<const std::byte> bytes, int destination_rank) {
  for (Index offset = 0; offset < std::ssize(bytes); offset += kMaxMessageBytes) {
    const Index byte_count = std::min(kMaxMessageBytes, std::ssize(bytes) - offset);
    MPI_Isend(&bytes[offset], static_cast<int>(byte_count), MPI_BYTE, destination_rank, 0, comm_.get_handle(),
              &requests_.emplace_back());
    comm_.traffic_.message_count += 1;
    comm_.traffic_.message_bytes += byte_count;
  }
}

void MessageBatch::receive_bytes(std::span<std::byte> bytes, int source_rank) {
  for (Index offset = 0; offset < std::ssize(bytes); offset += kMaxMessageBytes) {
    const Index byte_count = std::min(kMaxMessageBytes, std::ssize(bytes) - offset);
    MPI_Irecv(&bytes[offset], static_cast<int>(byte_count), MPI_BYTE, source_rank, 0, comm_.get_handle(),
              &requests_.emplace_back());
  }
}

void MessageBatch::poll_requests() {
  if (requests_.empty()) return;
  int are_complete = 0;
  MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &are_complete, MPI_STATUSES_IGNORE);
  if (are_complete != 0) requests_.clear();
}

void MessageBatch::wait_for_requests() {
  if (requests_.empty()) return;
  const Stopwatch stopwatch;
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  requests_.clear();
  comm_.traffic_.seconds += stopwatch.get_elapsed_seconds();
}

}  // namespace ispnmf::parallel
