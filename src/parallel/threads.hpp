#pragma once

#include <functional>
#include <vector>

#include "core/index.hpp"

namespace ispnmf::parallel {

class Communicator;

int get_thread_count();
void set_thread_count(int thread_count);

/// Returns the number of cores in this process's affinity mask, where a core usable by n processes of the
/// node counts as 1 / n. Collective.
int count_cores_per_process(const Communicator& comm);

/// Returns the thread count set by OMP_NUM_THREADS or omp_set_num_threads, or else the result of
/// `count_cores_per_process`. Collective.
int get_default_thread_count(const Communicator& comm);

/// Calls `run_task(0)` to `run_task(worker_count - 1)` concurrently. Worker 0 is the calling thread, and may
/// call MPI.
void run_workers(int worker_count, const std::function<void(int)>& run_task);

/// Returns the number of workers for `item_count` items, with at least `grain_size` items per worker.
int compute_worker_count(Index item_count, Index grain_size);

/// Partitions [0, item_count) evenly among the workers, and calls `run_task` on each subrange concurrently.
void run_parallel_for(Index item_count, Index grain_size, const std::function<void(Range)>& run_task);

/// Like `run_parallel_for`, but returns the sum of the results of `run_task`, added in a deterministic order.
template <class TaskFunction>
auto run_parallel_reduce(Index item_count, Index grain_size, const TaskFunction& run_task) {
  const int worker_count = compute_worker_count(item_count, grain_size);
  std::vector<decltype(run_task(Range{}))> partial_sums(worker_count);
  run_workers(worker_count, [&](int worker_index) {
    partial_sums[worker_index] = run_task(Range{0, item_count}.get_partition(worker_index, worker_count));
  });
  for (int worker_index = 1; worker_index < worker_count; ++worker_index)
    partial_sums[0] += partial_sums[worker_index];
  return std::move(partial_sums[0]);
}

}  // namespace ispnmf::parallel
