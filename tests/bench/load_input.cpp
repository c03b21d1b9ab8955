// Measures the time to load one input and its annotations, as `fit` does. loading.py runs this program.
#include <print>

#include <fstream>

#include "core/stopwatch.hpp"
#include "io/hdf5/initialization.hpp"
#include "io/input.hpp"
#include "ispnmf/format.hpp"

#include "ispnmf/runtime.hpp"
#include "parallel/runtime.hpp"
#include "parallel/threads.hpp"

/// Returns the peak resident memory in bytes. getrusage would include the parent Python process.
static double read_peak_memory() {
  std::ifstream status_file("/proc/self/status");
  double kilobytes = 0;
  for (std::string token; status_file >> token && token != "VmHWM:";) {
  }
  status_file >> kilobytes;
  return 1024 * kilobytes;
}

int main(int argc, char** argv) try {
  using namespace ispnmf;
  if (argc != 2) return 2;
  const Runtime runtime(argc, argv);
  const io::Hdf5Scope hdf5_scope;
  const parallel::Communicator comm = parallel::make_communicator(runtime.get_process_group());
  parallel::set_thread_count(parallel::count_cores_per_process(comm));

  const Stopwatch stopwatch;
  const std::unique_ptr<io::DataSource> data_source = io::open_input(comm, {argv[1]});
  const io::Annotations annotations = data_source->read_annotations();
  matrix::ColumnBlock<float> local_block;
  data_source->read_local_block(local_block);
  const double seconds = comm.reduce_max(stopwatch.get_elapsed_seconds());

  const double sum =
      comm.reduce_sum(std::accumulate(local_block.values.begin(), local_block.values.end(), 0.0));
  const double peak_memory = comm.reduce_max(read_peak_memory());
  if (comm.is_root())
    std::print("{} {} {}\n", format_value(seconds), format_value(sum), format_value(peak_memory));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
