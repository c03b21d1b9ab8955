#include "workflow/device_memory.hpp"

#include <format>

#include "backend/device.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::workflow {
namespace {

double estimate_device_bytes(const parallel::MemoryRequirement& host_requirement,
                             const models::BlockShape& block) {
  // The row index of a sparse block has 8 bytes per entry, and sorting it needs 8 more.
  constexpr double kRowIndexBytes = 16;
  const auto entry_count = static_cast<double>(block.stored_entry_count);
  const double data_bytes =
      entry_count * static_cast<double>(block.bytes_per_value + (block.is_sparse ? 4 : 0));
  // A device stores each edge in both directions, and products that the CPU computes tile by tile.
  const double state_bytes =
      2 * (host_requirement.partitioned_bytes + host_requirement.replicated_bytes - data_bytes);
  return data_bytes + (block.is_sparse ? kRowIndexBytes * entry_count : 0) + state_bytes +
         backend::kMaxWorkspaceBytes;
}

}  // namespace

void require_device_memory(const parallel::Communicator& comm,
                           const parallel::MemoryRequirement& host_requirement,
                           const models::BlockShape& block) {
  const backend::Device* device = backend::get_active_device();
  if (device == nullptr) return;
  double needed_bytes = 0;
  int process_count = 0;
  struct Claim {
    std::uint64_t hardware_id;
    double byte_count;
  };
  for (const Claim& claim : comm.split_by_node().all_gather(
           Claim{device->hardware_id, estimate_device_bytes(host_requirement, block)})) {
    if (claim.hardware_id != device->hardware_id) continue;
    needed_bytes += claim.byte_count;
    ++process_count;
  }
  comm.run_and_propagate_errors([&] {
    const auto free_bytes = static_cast<double>(device->get_free_bytes());
    if (needed_bytes <= free_bytes) return;
    throw OptionError(
        "device",
        std::format(
            "gpu needs about {} ({:.0f} bytes) of CUDA memory on {}{}, but {} ({:.0f} bytes) are free; use "
            "more GPUs, or --device cpu",
            parallel::format_bytes(needed_bytes), needed_bytes, device->name,
            process_count > 1 ? std::format(" for the {} processes that share it", process_count) : "",
            parallel::format_bytes(free_bytes), free_bytes));
  });
}

}  // namespace ispnmf::workflow
