#include "parallel/cgroup.hpp"

#include <sys/stat.h>

#include <fstream>

namespace ispnmf::parallel {

std::vector<CgroupDirectory> list_cgroup_directories(const std::string& controller,
                                                     const std::filesystem::path& root_directory) {
  std::vector<CgroupDirectory> directories;
  std::ifstream cgroup_file(root_directory / "proc/self/cgroup");
  for (std::string line; std::getline(cgroup_file, line);) {
    // The line format is id:controller,controller:/path; cgroup v2 lists no controllers.
    const std::size_t list_begin = line.find(':') + 1;
    const std::size_t list_end = line.find(":/", list_begin);
    const std::string controllers = line.substr(list_begin, list_end - list_begin);
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && !("," + controllers + ",").contains("," + controller + ",")) continue;
    std::filesystem::path path = root_directory / "sys/fs/cgroup" / (is_version_2 ? "" : controller);
    for (const auto& path_component :
         "." / std::filesystem::path(line.substr(list_end + 1)).relative_path()) {
      path /= path_component;
      directories.push_back({path, is_version_2});
    }
  }
  return directories;
}

CpuQuota read_cpu_quota(const std::filesystem::path& root_directory) {
  CpuQuota min_quota;
  for (const auto& [path, is_version_2] : list_cgroup_directories("cpu", root_directory)) {
    double quota = 0;  // without a limit, it is "max" in v2 and -1 in v1
    double period = 0;
    if (is_version_2) {
      std::ifstream(path / "cpu.max") >> quota >> period;
    } else {
      std::ifstream(path / "cpu.cfs_quota_us") >> quota;
      std::ifstream(path / "cpu.cfs_period_us") >> period;
    }
    struct stat status{};
    if (quota > 0 && period > 0 && quota / period < min_quota.core_count && stat(path.c_str(), &status) == 0)
      min_quota = {quota / period, status.st_ino};
  }
  return min_quota;
}

}  // namespace ispnmf::parallel
