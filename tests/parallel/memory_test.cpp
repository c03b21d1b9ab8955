#include "parallel/memory.hpp"

#include <fstream>

#include "ispnmf/error.hpp"
#include "parallel/cgroup.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

void write_cgroup_file(const std::filesystem::path& path, const std::string& contents) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << contents;
}

TEST(Memory, LimitIsMinimumOverAncestorCgroups) {
  const SharedDirectory directory;
  const std::filesystem::path root_directory = directory / std::to_string(get_world().get_rank());
  write_cgroup_file(root_directory / "proc/self/cgroup", "0::/slurm/job_7/step_0\n");
  write_cgroup_file(root_directory / "sys/fs/cgroup/slurm/job_7/memory.max", "5000000\n");
  write_cgroup_file(root_directory / "sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
  EXPECT_EQ(parallel::read_node_memory_limit(root_directory).byte_count, 5e6);

  write_cgroup_file(root_directory / "proc/self/cgroup", "4:cpu,cpuacct:/other\n3:memory:/job\n");
  write_cgroup_file(root_directory / "sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000000\n");
  EXPECT_EQ(parallel::read_node_memory_limit(root_directory).byte_count, 7e6);
}

TEST(Cgroup, CpuQuotaIsMinimumOverAncestorCgroups) {
  const SharedDirectory directory;
  const std::filesystem::path root_directory = directory / std::to_string(get_world().get_rank());
  write_cgroup_file(root_directory / "proc/self/cgroup", "0::/job/step\n");
  write_cgroup_file(root_directory / "sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(parallel::read_cpu_quota(root_directory).core_count, HUGE_VAL);
  write_cgroup_file(root_directory / "sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(parallel::read_cpu_quota(root_directory).core_count, 2.5);

  write_cgroup_file(root_directory / "proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
  for (const auto& [name, quota] : {std::pair{".", "-1"}, {"job", "150000"}, {"other", "50000"}}) {
    write_cgroup_file(root_directory / "sys/fs/cgroup/cpu" / name / "cpu.cfs_quota_us", quota);
    write_cgroup_file(root_directory / "sys/fs/cgroup/cpu" / name / "cpu.cfs_period_us", "50000");
  }
  EXPECT_EQ(parallel::read_cpu_quota(root_directory).core_count, 3);
}

TEST(Memory, ErrorReportsRequiredNodeCount) {
  const double limit_bytes = parallel::read_node_memory_limit().byte_count / get_world().get_size();
  EXPECT_NO_THROW(parallel::require_memory(get_world(), {0.4 * limit_bytes, 0.4 * limit_bytes}));
  EXPECT_THAT([&] { parallel::require_memory(get_world(), {2.2 * limit_bytes, 0.5 * limit_bytes}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("use at least 5 such nodes")));
  EXPECT_THAT([&] { parallel::require_memory(get_world(), {0, 2 * limit_bytes}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("the replicated data alone exceeds")));
}

}  // namespace
}  // namespace ispnmf::test
