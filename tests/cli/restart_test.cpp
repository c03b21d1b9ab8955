#include <format>

#include <csignal>
#include <cstdlib>
#include <set>
#include <thread>

#include "core/random.hpp"
#include "ispnmf/format.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

using std::filesystem::exists;

class Restart : public ProgramTest {
 protected:
  const std::string job_arguments_ = "fit data.h5 -r 6 --clusters 4 --threads 1 --tol 0 --max-iter 150 ";
  const std::string long_job_arguments_ = job_arguments_ + "--max-iter 99999999 -o out.h5 ";

  void SetUp() override {
    ProgramTest::SetUp();
    run_and_parse_summary("generate -o data.h5 --samples 600 --features 100 --classes 4 --parts 12");
  }

  /// Stops the job with SIGUSR1 after its first iterations, so that out.h5.ckpt and out.h5.ckpt.prev exist.
  void interrupt_job(int process_count = 1) const {
    Process process("exec " +
                    build_command_line(job_arguments_ + "-o out.h5 --checkpoint-every 0", process_count));
    ASSERT_TRUE(
        wait_until([] { return read_file("out.h5.ckpt.prev").find("embedding") != std::string::npos; }));
    kill(process.get_pid(), SIGUSR1);
    ASSERT_EQ(process.wait_for_exit().exit_code, 75);
  }

  /// Runs the job to completion with `options`, and expects the same result as an uninterrupted run.
  /// Returns the concatenated standard output and standard error.
  std::string expect_matches_uninterrupted_run(int process_count = 1, const std::string& options = "") const {
    if (!exists("uninterrupted.h5"))
      run_and_parse_summary(job_arguments_ + "-o uninterrupted.h5", process_count);
    const ProcessResult result = run_program(job_arguments_ + "-o out.h5 " + options, process_count);
    EXPECT_EQ(result.exit_code, 0) << result.standard_error;
    EXPECT_TRUE(have_identical_results("out.h5", "uninterrupted.h5"));
    for (const auto& [file_name, bytes] : read_directory_files())
      EXPECT_THAT(file_name, testing::Not(testing::StartsWith("out.h5.")));
    return result.standard_output + result.standard_error;
  }

  static bool has_partial_file(const std::filesystem::path& directory) {
    return std::ranges::any_of(std::filesystem::directory_iterator(directory),
                               [](const auto& entry) { return entry.path().extension() == ".partial"; });
  }

  static void flip_bit(const std::string& path, double relative_offset) {
    std::string bytes = read_file(path);
    bytes[static_cast<std::size_t>(relative_offset * static_cast<double>(bytes.size()))] ^= 0x10;
    write_file(path, bytes);
  }
};

TEST_F(Restart, SignalToOneProcessWritesCheckpointAndStopsJob) {
  for (const int signal_number : {SIGUSR1, SIGUSR2, SIGTERM, SIGINT}) {
    std::filesystem::remove("out.h5.ckpt.prev");
    Process process("exec " + build_command_line(long_job_arguments_ + "--checkpoint-every 0.05 --json", 2));
    ASSERT_TRUE(wait_until([] { return exists("out.h5.ckpt.prev"); }));
    kill(process.list_child_pids().at(signal_number % 2), signal_number);
    const ProcessResult result = process.wait_for_exit();
    EXPECT_EQ(result.exit_code, 75) << signal_number;
    EXPECT_EQ(result.parse_json()["stop_reason"], "signal");
    EXPECT_EQ(run_and_parse_summary("info out.h5.ckpt")["iterations"], result.parse_json()["iterations"]);
    EXPECT_FALSE(exists("out.h5"));
  }
}

TEST_F(Restart, ReadsTimeLimitFromOptionOrSlurmEnvironment) {
  if (kIsSanitized) GTEST_SKIP() << "with sanitizers, the time limit can expire before the first iteration";
  EXPECT_EQ(run_program(long_job_arguments_ + "--time-limit 00:00:01").exit_code, 75);
  EXPECT_EQ(read_object_attributes("out.h5.ckpt")["stop_reason"], Value("time_limit"));
  const Index initial_iteration_count = std::get<Index>(read_object_attributes("out.h5.ckpt")["iterations"]);
  EXPECT_EQ(run_shell("SLURM_JOB_END_TIME=$(($(date +%s) + 6)) " + build_command_line(long_job_arguments_))
                .exit_code,
            75);
  EXPECT_GT(std::get<Index>(read_object_attributes("out.h5.ckpt")["iterations"]), initial_iteration_count);
}

TEST_F(Restart, CompletesWithMinimalTimeLimitAndWritesGraphOnce) {
  const std::string command = "fit data.h5 -r 3 --clusters 2 --max-iter 6 --threads 1 ";
  run_and_parse_summary(command + "-o uninterrupted.h5");
  std::set<std::filesystem::file_time_type> graph_write_times;
  std::set<std::string> checkpoint_phases;
  while (run_program(command + "-o out.h5 --time-limit 0.001").exit_code == 75) {
    if (exists("out.h5.ckpt.graph"))
      graph_write_times.insert(std::filesystem::last_write_time("out.h5.ckpt.graph"));
    checkpoint_phases.insert(format_value(read_object_attributes("out.h5.ckpt")["phase"]));
  }
  EXPECT_TRUE(have_identical_results("out.h5", "uninterrupted.h5"));
  EXPECT_EQ(graph_write_times.size(), 1);
  EXPECT_THAT(checkpoint_phases,
              testing::UnorderedElementsAre("neighbours", "start", "iterations", "clusters"));
}

TEST_F(Restart, ResumesWithOverwriteOption) {
  interrupt_job(2);
  EXPECT_EQ(read_dataset("out.h5.ckpt", "H").rows(), 600);
  EXPECT_THAT(expect_matches_uninterrupted_run(2, "--overwrite"), HasSubstr("Resuming"));
}

TEST_F(Restart, ResumesWithDifferentProcessCount) {
  const std::string command =
      "fit data.h5 -r 6 --precision double --max-iter 20 --tol 0 --neighbours approximate ";
  run_and_parse_summary(command + "-o uninterrupted.h5");
  for (int round_index = 0;
       run_program(command + "-o out.h5 --time-limit 0.001", round_index % 9 == 4 ? 3 : 1).exit_code == 75;)
    ++round_index;
  EXPECT_TRUE(read_dataset("out.h5", "H").isApprox(read_dataset("uninterrupted.h5", "H"), 1e-8));
}

TEST_F(Restart, SkipsFinishedJobUnlessStoppingCriteriaRequireMoreIterations) {
  for (const std::string model_name : {"isp", "nmf"}) {
    const std::string command =
        std::format("fit data.h5 -r 6 --clusters 4 --model {0} -o {0}.h5 ", model_name);
    const auto first_run = run_and_parse_summary(command + "--tol 1e-3");
    const std::string bytes = read_file(model_name + ".h5");
    EXPECT_THAT(run_program(command + "--tol 1e-2 --max-iter 900", 2).standard_output,
                HasSubstr("already finished"));
    EXPECT_EQ(run_and_parse_summary(command + "--tol 1e-3")["objective"], first_run["objective"]);
    EXPECT_EQ(read_file(model_name + ".h5"), bytes);

    const Matrix<double> history_seconds = read_dataset(model_name + ".h5", "history/seconds");
    EXPECT_EQ(run_and_parse_summary(command + "--tol 0 --max-iter 200")["stop_reason"], "max_iter");
    EXPECT_EQ(run_and_parse_summary(command + "--tol 0 --max-iter 230")["iterations"], 230);
    EXPECT_EQ(read_dataset(model_name + ".h5", "history/seconds").topRows(history_seconds.rows()),
              history_seconds);
    run_and_parse_summary(command + "--tol 0 --max-iter 230 -o uninterrupted.h5 --overwrite");
    EXPECT_TRUE(have_identical_results(model_name + ".h5", "uninterrupted.h5"));
  }
}

TEST_F(Restart, RejectsCheckpointAndResultOfDifferentJob) {
  interrupt_job();
  run_and_parse_summary("generate -o other.h5 --samples 600 --features 100 --seed 1");
  const std::string other_input_arguments = "fit other.h5 -r 6 --clusters 4 -o out.h5";
  expect_input_error(job_arguments_ + "-o out.h5 --lambda 5", {"out.h5.ckpt", "--lambda was 3 and is now 5"},
                     2);
  expect_input_error(other_input_arguments, {"out.h5.ckpt", "the data differs"});
  expect_matches_uninterrupted_run();
  expect_input_error(job_arguments_ + "-o out.h5 --seed 5", {"out.h5 belongs to another job", "--seed"});
  EXPECT_THAT(run_and_parse_summary(other_input_arguments + " --overwrite")["input_path"].get<std::string>(),
              HasSubstr("other.h5"));
}

TEST_F(Restart, RejectsConcurrentJobWithSameOutputPath) {
  const Process first_run("exec " + build_command_line(long_job_arguments_));
  ASSERT_TRUE(wait_until([] { return exists("out.h5.lock"); }));
  expect_input_error(long_job_arguments_ + "--overwrite", {"another job is writing"});
}

TEST_F(Restart, RecoversFromCorruptedCheckpointFiles) {
  interrupt_job();
  const auto saved_files = read_directory_files();
  const Random rng(0, RandomStreamId::kGroups);
  for (int trial_index = 0; trial_index < 12; ++trial_index) {
    std::filesystem::remove("out.h5");
    for (const auto& [file_name, bytes] : saved_files) write_file(file_name, bytes);
    // Cubing biases the offset towards the start of the file, which contains the HDF5 metadata.
    const double relative_offset = std::pow(rng.draw_uniform(trial_index), 3);
    if (trial_index % 2 == 0) flip_bit("out.h5.ckpt", relative_offset);
    if (trial_index % 2 == 1)
      std::filesystem::resize_file(
          "out.h5.ckpt",
          static_cast<Index>(relative_offset * static_cast<double>(saved_files.at("out.h5.ckpt").size())));
    if (trial_index % 3 == 1) flip_bit("out.h5.ckpt.graph", relative_offset);
    if (trial_index % 3 == 2) flip_bit("out.h5.ckpt.prev", relative_offset);
    EXPECT_THAT(expect_matches_uninterrupted_run(),
                HasSubstr(trial_index % 3 == 2 ? "damaged; restarting from the beginning"
                                               : "damaged; using out.h5.ckpt.prev"));
  }
}

/// The environment variable ISPNMF_KILLS sets the number of runs that SIGKILL terminates (default 8).
TEST_F(Restart, ResumesAfterSigkillAtRandomTimes) {
  const char* environment_value = std::getenv("ISPNMF_KILLS");
  const int requested_kill_count = environment_value != nullptr ? std::stoi(environment_value) : 8;
  const Random rng(0, RandomStreamId::kGroups);
  int kill_count = 0;
  int interrupted_write_count = 0;
  for (Index round_index = 0; kill_count < requested_kill_count && !HasFailure(); ++round_index) {
    std::filesystem::remove("out.h5");
    // Send SIGKILL to up to 4 consecutive runs of each job, so that resumed runs are terminated too.
    for (Index attempt_index = 0; attempt_index < 4 && kill_count < requested_kill_count && !exists("out.h5");
         ++attempt_index) {
      const Index random_index = 4 * round_index + attempt_index;
      Process process("exec " + build_command_line(job_arguments_ + "-o out.h5 --checkpoint-every 0", 2));
      std::vector<pid_t> target_pids;
      ASSERT_TRUE(wait_until([&] { return (target_pids = process.list_child_pids()).size() == 2; }));
      std::this_thread::sleep_for(std::chrono::duration<double>(1.2 * rng.draw_uniform(random_index)));
      if (const Index excluded_index = rng.draw_index(4, random_index, 1); excluded_index < 2)
        target_pids.erase(target_pids.begin() + excluded_index);
      for (const pid_t child_pid : process.list_child_pids()) {
        if (std::ranges::count(target_pids, child_pid) > 0) kill(child_pid, SIGKILL);
      }
      kill_count += process.wait_for_exit().exit_code != 0 ? 1 : 0;
      interrupted_write_count += has_partial_file(".") ? 1 : 0;
    }
    expect_matches_uninterrupted_run(2);
  }
  std::cout << kill_count << " kills, " << interrupted_write_count << " of them during a write\n";
}

TEST_F(Restart, PreservesCheckpointWhenDiskIsFull) {
  std::filesystem::create_directory("disk");
  if (run_shell("unshare -rm mount -t tmpfs tmpfs disk").exit_code != 0)
    GTEST_SKIP() << "cannot mount a tmpfs in a user namespace (unshare -rm)";
  interrupt_job(2);
  const std::string checkpoint_bytes = read_file("out.h5.ckpt");
  // Runs `script` with the checkpoint on a tmpfs that has `free_bytes` bytes available. The script can delete
  // disk/filler to release space.
  const auto run_on_full_disk = [&](int free_bytes, const std::string& script) {
    write_file("script.sh",
               std::format("mount -t tmpfs -o size=2m tmpfs disk && cp out.h5.ckpt out.h5.ckpt.graph disk\n"
                           "cat /dev/zero >disk/filler 2>/dev/null; truncate -s -{} disk/filler\n{}\n"
                           "code=$?; rm -rf after; cp -r disk after; exit $code",
                           free_bytes, script));
    return run_shell("unshare -rm bash script.sh");
  };
  for (const int free_bytes : {0, 8192, 50'000}) {
    for (const std::string options : {"", "--time-limit 0.001", "--checkpoint-every 0.02"}) {
      const ProcessResult result = run_on_full_disk(
          free_bytes,
          build_command_line(job_arguments_ + "-o disk/out.h5 " + options, free_bytes > 0 ? 2 : 1));
      EXPECT_EQ(result.exit_code, 1) << result.standard_error;
      EXPECT_THAT(result.standard_error, testing::ContainsRegex("error: .*No space left on device"));
      EXPECT_EQ(read_file("after/out.h5.ckpt"), checkpoint_bytes);
      EXPECT_FALSE(exists("after/out.h5") || has_partial_file("after"));
    }
  }
  // This space passes the check at the start, but is too small for a checkpoint.
  const ProcessResult recovery_result = run_on_full_disk(
      50'000, std::format("set -o pipefail; {} 2>&1 >/dev/null | {{ head -n 1; rm disk/filler; cat; }}",
                          build_command_line(job_arguments_ + "-o disk/out.h5 --checkpoint-every 0", 2)));
  EXPECT_EQ(recovery_result.exit_code, 0);
  EXPECT_THAT(recovery_result.standard_output, HasSubstr("The run continues"));
  expect_matches_uninterrupted_run(2);
  EXPECT_TRUE(have_identical_results("after/out.h5", "uninterrupted.h5"));
}

TEST_F(Restart, ChangedLabelsInvalidateResultButNotCheckpoint) {
  const std::string job_arguments = "fit table.csv -r 1 --clusters 2 --labels kind -o out.h5 ";
  write_file("table.csv", "x,y,kind\n1,0,5\n9,1,5\n0,2,6\n");
  EXPECT_EQ(run_program(job_arguments + "--time-limit 0.001").exit_code, 75);
  write_file("table.csv", "x,y,kind\n1,0,5\n9,1,6\n0,2,6\n");
  EXPECT_THAT(run_program(job_arguments, 2).standard_output, HasSubstr("Resuming"));
  EXPECT_EQ(read_dataset("out.h5", "labels"), Eigen::Vector3d(5, 6, 6));
  EXPECT_THAT(run_program(job_arguments).standard_output, HasSubstr("already finished"));
  write_file("table.csv", "x,y,kind\n1,0,6\n9,1,6\n0,2,5\n");
  expect_input_error(job_arguments, {"the labels", "have changed"}, 2);
}

TEST_F(Restart, ReadsFilesOfFormatVersion1) {
  std::filesystem::copy(ISPNMF_SOURCE "/tests/fixtures/format-1", ".");
  const std::string command =
      "fit input.h5 -r 3 --clusters 3 --labels labels --precision double --tol 0 --lambda 3 --perplexity 7 ";
  const auto stored_summary = run_and_parse_summary("info result.h5");
  EXPECT_EQ(stored_summary["format_version"], 1);
  EXPECT_EQ(stored_summary["intact"], true);
  EXPECT_THAT(run_program(command + "--max-iter 12 -o result.h5").standard_output,
              HasSubstr("already finished"));

  const Matrix<double> history_seconds = read_dataset("stopped.h5.ckpt", "history/seconds");
  run_and_parse_summary(command + "--max-iter 12 -o stopped.h5", 2);
  EXPECT_EQ(read_dataset("stopped.h5", "history/seconds").topRows(history_seconds.rows()), history_seconds);
  EXPECT_TRUE(read_dataset("stopped.h5", "H").isApprox(read_dataset("result.h5", "H"), 1e-8));
  run_and_parse_summary("transform result.h5 input.h5 -o transformed.h5");
  EXPECT_EQ(read_dataset("transformed.h5", "clusters"), read_dataset("result.h5", "clusters"));
  EXPECT_LT(run_and_parse_summary(command + "--max-iter 18 -o result.h5")["objective"],
            stored_summary["objective"]);
}

TEST_F(Restart, ReadsFilesOfFormatVersion2) {
  std::filesystem::copy(ISPNMF_SOURCE "/tests/fixtures/format-2", ".");
  const std::string command =
      "fit input.h5 -r 3 --clusters 3 --batch-key batch --min-genes 5 --min-cells 3 --library-size 100 "
      "--variable-genes 12 --preprocess log1p --scale sd --neighbour-pcs 4 --exaggeration 2 --lambda 3 "
      "--perplexity 4 --precision double --tol 0 --max-iter 12 ";
  EXPECT_EQ(run_and_parse_summary("info result.h5")["format_version"], 2);
  EXPECT_THAT(run_program(command + "-o result.h5").standard_output, HasSubstr("already finished"));
  EXPECT_THAT(run_program(command + "-o stopped.h5", 2).standard_output, HasSubstr("Resuming from"));
  EXPECT_TRUE(read_dataset("stopped.h5", "H").isApprox(read_dataset("result.h5", "H"), 1e-8));
  run_and_parse_summary("transform result.h5 input.h5 -o transformed.h5");
  EXPECT_EQ(read_dataset("transformed.h5", "clusters"), read_dataset("result.h5", "clusters"));
}

TEST_F(Restart, ResumesRankAndSubspaceCheckpointsOfFormatVersion1) {
  std::filesystem::copy(ISPNMF_SOURCE "/tests/fixtures/format-1", ".");
  const std::map<std::string, std::string> arguments_by_command{
      {"rank", "rank input.h5 --ranks 2:3 --restarts 2 --max-iter 3 --precision double"},
      {"subspace", "subspace input.h5 --clusters 3 --max-iter 8 --precision double"}};
  for (const auto& [file_name, job_arguments] : arguments_by_command) {
    EXPECT_THAT(run_program(std::format("{} -o {}.h5", job_arguments, file_name), 2).standard_output,
                HasSubstr("Resuming from"));
    run_and_parse_summary(job_arguments + " -o from_start.h5 --overwrite");
    EXPECT_EQ(read_dataset(file_name + ".h5", "clusters"), read_dataset("from_start.h5", "clusters"));
  }
}

}  // namespace
}  // namespace ispnmf::test
