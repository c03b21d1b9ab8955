#include "cli/slurm.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <format>

namespace ispnmf::cli {
namespace {

long long get_environment_integer(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtoll(value, nullptr, 10) : 0;
}

/// Returns the end time of job `job_id` in seconds since the epoch, 0 if it has none, or nullopt if squeue
/// fails.
std::optional<long long> query_end_time(long long job_id) {
  const std::string command =
      std::format("SLURM_TIME_FORMAT=%s timeout 10 squeue -h -j {} -o '%A %e' 2>/dev/null", job_id);
  std::FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): job_id is an integer
  if (pipe == nullptr) return {};
  // The last task of a job array has the array's ID, for which squeue lists all of its tasks.
  std::optional<long long> end_time;
  for (std::array<char, 128> line{}; std::fgets(line.data(), line.size(), pipe) != nullptr;) {
    char* second_field = nullptr;
    if (std::strtoll(line.data(), &second_field, 10) == job_id)
      end_time = std::strtoll(second_field, nullptr, 10);
  }
  pclose(pipe);
  return end_time;
}

}  // namespace

std::optional<double> get_slurm_seconds_remaining() {
  const long long job_id = get_environment_integer("SLURM_JOB_ID");
  if (const std::optional<long long> end_time = job_id > 0 ? query_end_time(job_id) : std::nullopt)
    return *end_time > 0 ? std::optional(std::difftime(*end_time, std::time(nullptr))) : std::nullopt;
  // Slurm 23.02 and later set this variable, and do not update it. If it is past, the job was extended.
  const double remaining_seconds =
      std::difftime(get_environment_integer("SLURM_JOB_END_TIME"), std::time(nullptr));
  return remaining_seconds > 0 ? std::optional(remaining_seconds) : std::nullopt;
}

}  // namespace ispnmf::cli
