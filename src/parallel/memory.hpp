#pragma once

#include <filesystem>
#include <string>

#include "parallel/communicator.hpp"

namespace ispnmf::parallel {

/// The memory that one process will allocate, in bytes.
struct MemoryRequirement {
  double partitioned_bytes = 0;  ///< decreases as the process count increases
  double replicated_bytes = 0;   ///< independent of the process count
};

struct MemoryLimit {
  double byte_count = 0;
  std::string source;
};

/// Returns the minimum of the node's physical memory and this process's cgroup limits (v1 and v2).
MemoryLimit read_node_memory_limit(const std::filesystem::path& root_directory = "/");

/// Throws an InputError with the required node or process count if `requirement` exceeds the memory of any
/// node or the address space of any process. Collective.
void require_memory(const Communicator& comm, const MemoryRequirement& requirement);

/// Returns the peak resident set size of this process, in bytes.
double read_peak_memory();

std::string format_bytes(double byte_count);

}  // namespace ispnmf::parallel
