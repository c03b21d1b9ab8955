#include "workflow/preflight.hpp"

#include <format>

#include "parallel/threads.hpp"

namespace ispnmf::workflow {
namespace {

void warn_about_shared_cores(const JobContext& job) {
  struct CoreUsage {
    int thread_count;
    int core_count;
  };
  const std::vector<CoreUsage> usages = job.comm.all_gather(
      CoreUsage{parallel::get_thread_count(), parallel::count_cores_per_process(job.comm)});
  const auto usage = std::ranges::find_if(
      usages, [](const CoreUsage& candidate) { return candidate.thread_count > candidate.core_count; });
  if (usage == usages.end()) return;
  job.log_warning(std::format(
      "the {} threads of process {} share {} core{}; lower --threads, or allocate more cores with "
      "mpirun --bind-to none or srun --cpus-per-task",
      usage->thread_count, usage - usages.begin(), usage->core_count, usage->core_count == 1 ? "" : "s"));
}

}  // namespace

void run_preflight_checks(const JobContext& job, const JobIdentity& identity, Index value_size,
                          ResultStore* store) {
  // The size of /H and /embedding is a lower bound of the result's size.
  if (store != nullptr)
    store->check_writable(2 * job.metadata.sample_count * get_attribute<Index>(identity.options, "rank") *
                          value_size);
  warn_about_shared_cores(job);
}

}  // namespace ispnmf::workflow
