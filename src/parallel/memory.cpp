#include "parallel/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>
#include <format>

#include <cmath>
#include <fstream>

#include "ispnmf/error.hpp"
#include "parallel/cgroup.hpp"

namespace ispnmf::parallel {
namespace {

double get_page_size() {
  return static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// Returns the number of bytes still available under the address-space limit (`ulimit -v`).
double get_available_address_space() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return HUGE_VAL;
  double used_page_count = 0;
  std::ifstream("/proc/self/statm") >> used_page_count;
  return static_cast<double>(limit.rlim_cur) - used_page_count * get_page_size();
}

/// Throws an InputError if `requirement` exceeds `limit`. The partitioned data is currently divided among
/// `unit_count` nodes or processes, each of which has `limit`.
void check_memory_limit(const MemoryRequirement& requirement, const MemoryLimit& limit,
                        const std::string& unit_name, double unit_count) {
  if (requirement.partitioned_bytes + requirement.replicated_bytes <= limit.byte_count) return;
  const double available_bytes = limit.byte_count - requirement.replicated_bytes;
  const std::string advice =
      available_bytes > 0
          ? std::format("use at least {:.0f} such {}{}",
                        std::max(unit_count + 1,
                                 std::ceil(unit_count * requirement.partitioned_bytes / available_bytes)),
                        unit_name, unit_name == "node" ? "s" : "es")
          : "the replicated data alone exceeds the limit, because every process stores W: use a lower rank, "
            "fewer features, or fewer processes and threads per node";
  throw InputError(std::format("this run requires about {} of memory per {}, but {} allows only {}; {}",
                               format_bytes(requirement.partitioned_bytes + requirement.replicated_bytes),
                               unit_name, limit.source, format_bytes(limit.byte_count), advice));
}

}  // namespace

MemoryLimit read_node_memory_limit(const std::filesystem::path& root_directory) {
  MemoryLimit min_limit{static_cast<double>(sysconf(_SC_PHYS_PAGES)) * get_page_size(),
                        "the node's physical memory"};
  for (const auto& [path, is_version_2] : list_cgroup_directories("memory", root_directory)) {
    double byte_count = 0;
    if (std::ifstream(path / (is_version_2 ? "memory.max" : "memory.limit_in_bytes")) >> byte_count &&
        byte_count < min_limit.byte_count) {
      min_limit = {byte_count, "the job's cgroup limit"};
    }
  }
  return min_limit;
}

void require_memory(const Communicator& comm, const MemoryRequirement& requirement) {
  const Communicator node_comm = comm.split_by_node();
  const MemoryRequirement node_requirement{node_comm.reduce_sum(requirement.partitioned_bytes),
                                           node_comm.reduce_sum(requirement.replicated_bytes)};
  const double node_count = comm.reduce_sum(node_comm.is_root() ? 1.0 : 0.0);
  comm.run_and_propagate_errors([&] {
    check_memory_limit(node_requirement, read_node_memory_limit(), "node", node_count);
    check_memory_limit(requirement, {get_available_address_space(), "the address-space limit (ulimit -v)"},
                       "process", comm.get_size());
  });
}

double read_peak_memory() {
  // getrusage would include the resident memory of the parent at the time it started this process.
  std::ifstream status_file("/proc/self/status");
  for (std::string token; status_file >> token && token != "VmHWM:";) continue;
  double peak_kilobytes = 0;
  status_file >> peak_kilobytes;
  return peak_kilobytes * 1024;
}

std::string format_bytes(double byte_count) {
  if (byte_count >= 1e12) return std::format("{:.1f} TB", byte_count / 1e12);
  return byte_count >= 1e9 ? std::format("{:.1f} GB", byte_count / 1e9)
                           : std::format("{:.0f} MB", byte_count / 1e6);
}

}  // namespace ispnmf::parallel
