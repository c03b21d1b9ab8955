#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ispnmf::parallel {

struct CgroupDirectory {
  std::filesystem::path path;
  bool is_version_2 = false;
};

/// Returns the directories of this process's cgroups for `controller` and of their ancestors, whose limits
/// all apply.
std::vector<CgroupDirectory> list_cgroup_directories(const std::string& controller,
                                                     const std::filesystem::path& root_directory);

struct CpuQuota {
  double core_count = HUGE_VAL;
  std::uint64_t cgroup_id = 0;  ///< equal for the processes of a node that share the quota
};

/// Returns the lowest CPU quota of this process's cgroups (v1 and v2).
CpuQuota read_cpu_quota(const std::filesystem::path& root_directory = "/");

}  // namespace ispnmf::parallel
