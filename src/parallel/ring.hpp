#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <tuple>

#include "backend/mirrored.hpp"
#include "parallel/transfer.hpp"

namespace ispnmf::parallel {

/// One ring step. At `step` s, `block` belongs to MPI rank (rank - s) mod size.
template <class Block>
struct RingStep {
  int step;
  int owner_rank;
  const Block& block;
  MessageBatch& transfer;  ///< receives the next block; poll it periodically during computation

  backend::PollFunction get_poll_function() const {
    return [this] { transfer.poll_requests(); };
  }
};

/// Shifts each process's block `step_count` times around the ring. Calls `visit_block` on `local_block` and
/// on each received block, overlapped with the transfer of the next one. `Block::tie_arrays()` returns
/// references to the vectors to transfer, and `Block::make_empty_block()` creates a receive buffer.
/// Collective; stores two remote blocks.
template <class Block, class Visitor>
void rotate_blocks(const Communicator& comm, Block& local_block, int step_count, Visitor&& visit_block) {
  if (step_count == 0) {  // `tie_arrays` may download the block
    MessageBatch transfer(comm);
    return visit_block(RingStep<Block>{0, comm.get_rank(), local_block, transfer});
  }
  const auto array_sizes = comm.all_gather(
      std::apply([](auto&... array) { return std::array{array.size()...}; }, local_block.tie_arrays()));
  std::array<Block, 2> receive_blocks{local_block.make_empty_block(), local_block.make_empty_block()};
  Block* current_block = &local_block;
  for (int step = 0; step <= step_count; ++step) {
    MessageBatch transfer(comm);
    Block& next_block = receive_blocks[step % 2];
    if (step < step_count) {
      auto size_iterator = array_sizes[comm.get_neighbour_rank(-step - 1)].begin();
      const auto post_receive = [&](auto& array) {
        array.resize(*size_iterator++);
        transfer.post_receive(array, comm.get_neighbour_rank(-1));
      };
      std::apply([&](auto&... array) { (post_receive(array), ...); }, next_block.tie_arrays());
      std::apply([&](auto&... array) { (transfer.post_send(array, comm.get_neighbour_rank(1)), ...); },
                 current_block->tie_arrays());
    }
    visit_block(RingStep<Block>{step, comm.get_neighbour_rank(-step), *current_block, transfer});
    transfer.wait_for_requests();
    current_block = &next_block;
  }
}

using backend::PairSubset;

/// Returns the pairs to process at `step`. With an even process count, two processes receive each other's
/// block at the last step, and each processes half of the pairs.
inline PairSubset get_pair_subset(const Communicator& comm, int step) {
  if (2 * step != comm.get_size()) return PairSubset::kAll;
  return comm.get_rank() < step ? PairSubset::kFirstHalf : PairSubset::kSecondHalf;
}

/// Processes every unordered pair of blocks once, so each block traverses only half of the ring.
/// `accumulate_pairs(ring_step, subset, sums)` adds the contributions for the received block to `sums`, which
/// are forwarded one step behind the block and finally returned to its owner. The pairs within `local_block`
/// are processed in two halves, which overlap the first transfer and the return transfer. Returns the sums
/// for `local_block`; `get_sum_count(owner_rank)` is the number of sums for a block. Collective.
template <class T, class Block, class PairAccumulator>
MirroredBuffer<T> reduce_block_pairs(const Communicator& comm, Block& local_block,
                                     const std::function<Index(int)>& get_sum_count,
                                     PairAccumulator&& accumulate_pairs) {
  const int step_count = comm.get_size() / 2;
  MirroredBuffer<T> local_sums;
  local_sums.allocate_zeros_on_device(get_sum_count(comm.get_rank()));
  MirroredBuffer<T> step_sums;
  Buffer<T> outgoing_sums;
  Buffer<T> incoming_sums;
  const auto forward_sums = [&](MessageBatch& transfer, int incoming_owner_rank, int rank_offset) {
    incoming_sums.resize(get_sum_count(incoming_owner_rank));
    transfer.post_receive(incoming_sums, comm.get_neighbour_rank(-rank_offset));
    transfer.post_send(outgoing_sums, comm.get_neighbour_rank(rank_offset));
  };
  const auto add_incoming_sums = [&](MessageBatch& transfer, Buffer<T>& sums) {
    transfer.wait_for_requests();
    std::transform(incoming_sums.begin(), incoming_sums.end(), sums.begin(), sums.begin(), std::plus<>());
  };

  rotate_blocks(comm, local_block, step_count, [&](const RingStep<Block>& ring_step) {
    if (ring_step.step == 0) return accumulate_pairs(ring_step, PairSubset::kFirstHalf, local_sums);
    if (ring_step.step > 1) forward_sums(ring_step.transfer, ring_step.owner_rank, 1);
    step_sums.allocate_zeros_on_device(get_sum_count(ring_step.owner_rank));
    accumulate_pairs(ring_step, get_pair_subset(comm, ring_step.step), step_sums);
    add_incoming_sums(ring_step.transfer, step_sums.modify_on_host());
    std::swap(step_sums.modify_on_host(), outgoing_sums);
  });

  MessageBatch return_transfer(comm);
  if (step_count > 0) forward_sums(return_transfer, comm.get_rank(), -step_count);
  accumulate_pairs(RingStep<Block>{0, comm.get_rank(), local_block, return_transfer}, PairSubset::kSecondHalf,
                   local_sums);
  if (step_count > 0) add_incoming_sums(return_transfer, local_sums.modify_on_host());
  return local_sums;
}

}  // namespace ispnmf::parallel
