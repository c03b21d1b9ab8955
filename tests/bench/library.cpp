// Compares the time of fits through the shared library with the same fits by the command line on a .npy file.
//
//   build/tests/library_bench build/ispnmf [SAMPLES...]
//
// Times are CPU seconds, the minimum of three runs. Command-line times include startup and file I/O.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <print>

#include <filesystem>
#include <fstream>
#include <functional>
#include <ispnmf/fit.hpp>

namespace {

constexpr int kFeatureCount = 784;
constexpr int kRank = 32;
constexpr int kIterationCount = 100;

struct BenchmarkCase {
  const char* arguments;
  ispnmf::Model model;
  double loss;
};

double measure_min_cpu_seconds(int rusage_target, const std::function<void()>& run_workload) {
  const auto get_cpu_seconds = [&] {
    rusage usage{};
    getrusage(rusage_target, &usage);
    return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
  };
  double min_seconds = HUGE_VAL;
  for (int repetition = 0; repetition < 3; ++repetition) {
    const double start_seconds = get_cpu_seconds();
    run_workload();
    min_seconds = std::min(min_seconds, get_cpu_seconds() - start_seconds);
  }
  return min_seconds;
}

void write_npy(const std::string& path, const Eigen::MatrixXf& x) {
  const std::string header =
      std::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {})}}", x.cols(), x.rows());
  std::ofstream file(path, std::ios::binary);
  file << std::format("\x93NUMPY\1{0}v{0}{1:117}\n", '\0', header);
  file.write(reinterpret_cast<const char*>(x.data()), x.size() * Eigen::Index{sizeof(float)});
}

void run_command(const std::string& command, std::vector<char*> environment) {
  const std::vector<const char*> shell_arguments{"sh", "-c", command.c_str(), nullptr};
  pid_t child_pid = 0;
  int wait_status = 1;
  if (posix_spawnp(&child_pid, "sh", nullptr, nullptr, const_cast<char* const*>(shell_arguments.data()),
                   environment.data()) == 0)
    waitpid(child_pid, &wait_status, 0);
  if (wait_status != 0) throw ispnmf::Error("command returned a nonzero status: " + command);
}

void compare_library_and_command(const std::string& program_path, int sample_count,
                                 const std::vector<char*>& environment) {
  const Eigen::MatrixXf x = Eigen::MatrixXf::Random(kFeatureCount, kRank).cwiseMax(0) *
                            Eigen::MatrixXf::Random(kRank, sample_count).cwiseMax(0);
  const std::string path = std::filesystem::temp_directory_path() / std::format("ispnmf-bench-{}", getpid());
  write_npy(path + ".npy", x);
  for (const BenchmarkCase& benchmark_case :
       {BenchmarkCase{"--model nmf", ispnmf::Model::kNmf, ispnmf::kFrobenius},
        BenchmarkCase{"--model nmf --loss kl", ispnmf::Model::kNmf, ispnmf::kKullbackLeibler},
        BenchmarkCase{"--model isp", ispnmf::Model::kIsp, ispnmf::kFrobenius}}) {
    ispnmf::FitOptions options;
    options.model = benchmark_case.model;
    options.loss = benchmark_case.loss;
    options.rank = kRank;
    options.max_iter = kIterationCount;
    options.tol = 0;
    const std::string command =
        std::format("'{0}' fit '{1}.npy' {2} -r {3} --max-iter {4} --tol 0 -q --overwrite -o '{1}.h5'",
                    program_path, path, benchmark_case.arguments, kRank, kIterationCount);
    std::print("| {} | `{}` | {:.2f} | {:.2f} |\n", sample_count, benchmark_case.arguments,
               measure_min_cpu_seconds(RUSAGE_SELF, [&] { ispnmf::fit(MPI_COMM_SELF, x, options); }),
               measure_min_cpu_seconds(RUSAGE_CHILDREN, [&] { run_command(command, environment); }));
  }
  for (const char* extension : {".npy", ".h5"}) std::filesystem::remove(path + extension);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) return 2;
  // Copy the environment before MPI_Init_thread modifies it; otherwise the child process would join this MPI
  // job.
  std::vector<char*> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);
  int provided_thread_level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided_thread_level);

  std::print("| Samples | Fit | Library (s) | Command (s) |\n|---|---|---|---|\n");
  const std::vector<std::string> sample_counts =
      argc > 2 ? std::vector<std::string>(argv + 2, argv + argc) : std::vector<std::string>{"1000", "10000"};
  for (const std::string& sample_count : sample_counts)
    compare_library_and_command(argv[1], std::stoi(sample_count), environment);
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
