#include "parallel/threads.hpp"

#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <exception>

#include "parallel/cgroup.hpp"
#include "parallel/communicator.hpp"
#include "parallel/environment.hpp"

namespace ispnmf::parallel {
namespace {

/// Returns 1 for each CPU that this process may use, and 0 for the others. With OMP_PROC_BIND the main thread
/// is already bound to one OpenMP place, so the CPUs of all OpenMP places are included.
std::vector<int> get_usable_cpus() {
  std::vector<int> is_cpu_usable(CPU_SETSIZE);
  cpu_set_t affinity_mask;
  CPU_ZERO(&affinity_mask);
  sched_getaffinity(0, sizeof(affinity_mask), &affinity_mask);
  for (int omp_place_index = 0; omp_place_index < omp_get_num_places(); ++omp_place_index) {
    std::vector<int> cpu_ids(omp_get_place_num_procs(omp_place_index));
    omp_get_place_proc_ids(omp_place_index, cpu_ids.data());
    for (const int cpu : cpu_ids) CPU_SET(cpu, &affinity_mask);
  }
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) is_cpu_usable[cpu] = CPU_ISSET(cpu, &affinity_mask) ? 1 : 0;
  return is_cpu_usable;
}

/// Returns the number of processes launched on this node according to the environment variables of Open MPI,
/// MPICH or Slurm, or 1 if none is set.
int count_launched_processes() {
  for (const char* variable_name :
       {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"}) {
    if (const std::optional<Index> process_count = get_environment_count(variable_name))
      return std::max(1, static_cast<int>(*process_count));
  }
  return 1;
}

/// Returns the cores that Slurm and the cgroup CPU quota allot to this process, which its affinity mask need
/// not reflect. Infinite without a limit. Collective.
double get_allotted_core_count(const Communicator& node_comm) {
  const CpuQuota quota = read_cpu_quota();
  const Index sharing_process_count =
      std::ranges::count(node_comm.all_gather(quota.cgroup_id), quota.cgroup_id);
  const double quota_share = quota.core_count / static_cast<double>(sharing_process_count);
  const Index slurm_core_count = get_environment_count("SLURM_CPUS_PER_TASK").value_or(0);
  return slurm_core_count > 0 ? std::min(quota_share, static_cast<double>(slurm_core_count)) : quota_share;
}

}  // namespace

int get_thread_count() {
  return omp_get_max_threads();
}

void set_thread_count(int thread_count) {
  omp_set_num_threads(thread_count);
}

int count_cores_per_process(const Communicator& comm) {
  const std::vector<int> is_cpu_usable = get_usable_cpus();
  const Communicator node_comm = comm.split_by_node();
  const std::vector<int> cpu_process_counts = node_comm.reduce_sum(is_cpu_usable);
  double core_count = 1e-6;  // compensates for rounding, so that 3 x 1/3 truncates to 1
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    core_count += is_cpu_usable[cpu] != 0 ? 1.0 / cpu_process_counts[cpu] : 0;
  return std::max(1, static_cast<int>(std::min(core_count, get_allotted_core_count(node_comm))));
}

int get_default_thread_count(const Communicator& comm) {
  int cores_per_process = count_cores_per_process(comm);
  // A sub-communicator cannot query the CPU affinity of the node's other processes.
  if (const int launched_count = count_launched_processes(); launched_count > comm.split_by_node().get_size())
    cores_per_process =
        std::clamp(static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) / launched_count, 1, cores_per_process);
  // By default OpenMP starts one thread per usable core in every process, which oversubscribes shared cores.
  const bool is_explicit =
      std::getenv("OMP_NUM_THREADS") != nullptr || get_thread_count() != omp_get_num_procs();
  return is_explicit ? get_thread_count() : cores_per_process;
}

void run_workers(int worker_count, const std::function<void(int)>& run_task) {
  if (worker_count == 1) return run_task(0);
  std::vector<std::exception_ptr> exceptions(worker_count);
#pragma omp parallel for schedule(static, 1)
  for (int worker_index = 0; worker_index < worker_count; ++worker_index) {
    try {
      run_task(worker_index);
    } catch (...) {
      exceptions[worker_index] = std::current_exception();
    }
  }
  for (const std::exception_ptr& exception : exceptions) {
    if (exception) std::rethrow_exception(exception);
  }
}

int compute_worker_count(Index item_count, Index grain_size) {
  return static_cast<int>(
      std::clamp<Index>(item_count / std::max<Index>(grain_size, 1), 1, get_thread_count()));
}

void run_parallel_for(Index item_count, Index grain_size, const std::function<void(Range)>& run_task) {
  const int worker_count = compute_worker_count(item_count, grain_size);
  run_workers(worker_count, [&](int worker_index) {
    run_task(Range{0, item_count}.get_partition(worker_index, worker_count));
  });
}

}  // namespace ispnmf::parallel
