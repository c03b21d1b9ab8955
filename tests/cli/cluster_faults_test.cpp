#include <sched.h>

#include <csignal>
#include <format>

#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

using testing::Not;

class ClusterFaults : public ProgramTest {
 protected:
  const std::string fit_arguments_ = "fit data.h5 -r 6 --model nmf --threads 1 --tol 0 --max-iter 40 ";
  const std::string unbounded_fit_arguments_ = fit_arguments_ + "--max-iter 99999999 -o out.h5 ";

  void SetUp() override {
    ProgramTest::SetUp();
    run_and_parse_summary("generate -o data.h5 --samples 600 --features 100 --classes 4 --parts 12");
  }

  /// Returns the shell prefix that injects `fault_name` of support/faults/fault_injection.cpp.
  static std::string make_fault_prefix(const std::string& fault_name, int rank = 1) {
    return std::format(
        "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD='{}' ISPNMF_FAULT={} "
        "ISPNMF_FAULT_RANK={} exec ",
        ISPNMF_FAULT_LIBRARY, fault_name, rank);
  }

  static ProcessResult run_with_fault(const std::string& fault_name, const std::string& arguments,
                                      int process_count = 1) {
    return run_shell(make_fault_prefix(fault_name) + build_command_line(arguments, process_count));
  }

  /// Runs two processes, of which rank 1 first runs `shell_command`.
  static ProcessResult run_with_rank_1_setup(const std::string& shell_command, const std::string& arguments) {
    write_file("rank.sh", std::format("if [ $OMPI_COMM_WORLD_RANK$PMI_RANK = 1 ]; then {}; fi; exec \"$@\"",
                                      shell_command));
    std::string command = build_command_line(arguments, 2);
    return run_shell("timeout 30 " + command.insert(command.find("'" ISPNMF_PROGRAM), "bash rank.sh "));
  }

  /// Stops a fit on two processes after it has written several checkpoints. Returns its iteration count.
  Index interrupt_fit(const std::string& shell_prefix) const {
    Process process(shell_prefix +
                    build_command_line(unbounded_fit_arguments_ + "--checkpoint-every 0 --json", 2));
    EXPECT_TRUE(wait_until([] { return read_file("out.h5.ckpt.prev").contains("embedding"); }));
    kill(process.get_pid(), SIGUSR1);
    const ProcessResult result = process.wait_for_exit();
    EXPECT_EQ(result.exit_code, 75) << result.standard_error;
    return result.parse_json()["iterations"];
  }

  /// Expects the fit to resume from its newest checkpoint, and to equal an uninterrupted run.
  void expect_exact_resumption(Index iteration_count, const std::string& shell_prefix) const {
    const std::string arguments = std::format("{} --max-iter {} ", fit_arguments_, iteration_count + 3);
    const ProcessResult result = run_shell(shell_prefix + build_command_line(arguments + "-o out.h5", 2));
    ASSERT_EQ(result.exit_code, 0) << result.standard_error;
    EXPECT_THAT(result.standard_output, HasSubstr("Resuming from out.h5.ckpt,"));
    run_and_parse_summary(arguments + "-o uninterrupted.h5 --overwrite", 2);
    EXPECT_TRUE(have_identical_results("out.h5", "uninterrupted.h5"));
  }

  static void expect_failure_before_fit(const ProcessResult& result, const std::string& expected_message) {
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.standard_error, HasSubstr(expected_message));
    EXPECT_THAT(result.standard_output, Not(HasSubstr("iterations")));
    expect_no_file_with_prefix("out");
  }

  static void expect_no_file_with_prefix(const std::string& prefix) {
    for (const auto& [file_name, bytes] : read_directory_files())
      EXPECT_THAT(file_name, Not(testing::StartsWith(prefix)));
  }

  /// Writes an executable shell script, and returns the shell prefix that puts it on PATH.
  static std::string write_mock_command(const std::string& name, const std::string& script) {
    write_file(name, "#!/bin/sh\n" + script);
    std::filesystem::permissions(name, std::filesystem::perms::owner_all);
    return "PATH=$PWD:$PATH ";
  }

  /// Starts an unbounded fit, and waits until it iterates.
  std::unique_ptr<Process> start_fit(const std::string& shell_prefix = "exec ") const {
    auto process = std::make_unique<Process>(
        shell_prefix + build_command_line(unbounded_fit_arguments_ + "--checkpoint-every 0.05"));
    EXPECT_TRUE(wait_until([] { return std::filesystem::exists("out.h5.ckpt.prev"); }));
    return process;
  }
};

TEST_F(ClusterFaults, CachedTemporaryNameDoesNotCorruptCheckpoints) {
  expect_exact_resumption(interrupt_fit(make_fault_prefix("cached_partial_name")), "");
}

TEST_F(ClusterFaults, ResumptionWaitsUntilCachedCheckpointNameExpires) {
  for (const int rank : {0, 1}) {
    expect_exact_resumption(interrupt_fit("exec "), make_fault_prefix("cached_checkpoint_name", rank));
    std::filesystem::remove("out.h5");
  }
}

TEST_F(ClusterFaults, FileWithLostWriteIsNotPublished) {
  run_and_parse_summary(fit_arguments_ + "-o fit.h5");
  for (const std::string& arguments : {fit_arguments_ + "-o out.h5", std::string("convert data.h5 -o out.h5"),
                                       std::string("export fit.h5 -o out.h5ad")}) {
    const ProcessResult result = run_with_fault("large_writes_lost", arguments, 2);
    EXPECT_EQ(result.exit_code, 1) << arguments;
    EXPECT_THAT(result.standard_error, HasSubstr("did not store the bytes"));
    expect_no_file_with_prefix("out");
  }
}

TEST_F(ClusterFaults, WritesAndResumesArraysAboveTransferLimit) {
  write_file(
      "tall.mtx", "%%MatrixMarket matrix coordinate integer general\n70000 64 140000\n" + [] {
        std::string entries;
        for (int row = 1; row <= 70000; ++row)
          entries += std::format("{0} {1} 1\n{0} {2} 2\n", row, 1 + row % 31, 32 + row % 33);
        return entries;
      }());
  const std::string arguments =
      "fit tall.mtx --model nmf --init random --precision double -r 64 --threads 1 --tol 0 -o out.h5 --json ";
  const ProcessResult first_result = run_with_fault("transfer_limit", arguments + "--max-iter 1", 2);
  ASSERT_EQ(first_result.exit_code, 0) << first_result.standard_error;
  const ProcessResult second_result = run_with_fault("transfer_limit", arguments + "--max-iter 2", 2);
  ASSERT_EQ(second_result.exit_code, 0) << second_result.standard_error;
  EXPECT_THAT(second_result.standard_error, HasSubstr("Continuing"));

  Matrix<double> residual = read_dataset("out.h5", "H") * read_dataset("out.h5", "W").transpose();
  for (int row = 1; row <= 70000; ++row) {
    residual(row - 1, row % 31) -= 1;
    residual(row - 1, 31 + row % 33) -= 2;
  }
  EXPECT_NEAR(residual.norm() / std::sqrt(5 * 70000), second_result.parse_json()["relative_error"], 1e-6);
}

TEST_F(ClusterFaults, OutputPathMayContainColonsUnderRomio) {
  std::filesystem::create_directory("run:1");
  // Excluding Open MPI's own I/O component selects ROMIO, which MPICH always uses.
  const ProcessResult result =
      run_shell("OMPI_MCA_io=^ompio " + build_command_line(fit_arguments_ + "-o run:1/fit-05:55.h5", 2));
  ASSERT_EQ(result.exit_code, 0) << result.standard_error;
  run_and_parse_summary(fit_arguments_ + "-o plain.h5", 2);
  EXPECT_TRUE(have_identical_results("run:1/fit-05:55.h5", "plain.h5"));
}

TEST_F(ClusterFaults, UnsharedOutputDirectoryFailsBeforeFit) {
  std::filesystem::create_directory("node2");
  std::filesystem::copy("data.h5", "node2");
  expect_failure_before_fit(run_with_rank_1_setup("cd node2", fit_arguments_ + "-o out.h5"),
                            "process 1 cannot open");
  const ProcessResult result = run_with_rank_1_setup("cd node2", "generate --samples 50 -o out.h5");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.standard_error, HasSubstr("output directory that all nodes share"));
}

TEST_F(ClusterFaults, UnwritableOutputFailsBeforeFit) {
  expect_failure_before_fit(run_with_fault("all_writes_lost", fit_arguments_ + "-o out.h5", 2),
                            "did not store the bytes");
  expect_failure_before_fit(run_shell("ulimit -f 16; " + build_command_line(fit_arguments_ + "-o out.h5")),
                            "File too large");
  expect_failure_before_fit(run_program(fit_arguments_ + "-o out" + std::string(240, 'x')),
                            "File name too long");
  std::filesystem::create_directory("out.h5.ckpt.prev");
  expect_input_error(fit_arguments_ + "-o out.h5", {"out.h5.ckpt.prev is a directory"});
}

TEST_F(ClusterFaults, ReservesNoSpaceOnFileSystemWithoutFallocate) {
  std::filesystem::create_directory("disk");
  if (run_shell("test -e /proc/self/io && unshare -rm mount -t ramfs ramfs disk").exit_code != 0)
    GTEST_SKIP() << "cannot count system calls, or mount a ramfs in a user namespace (unshare -rm)";
  // The shell's count of write calls includes those of its terminated children.
  write_file("script.sh",
             "mount -t ramfs ramfs disk && " +
                 build_command_line("generate --samples 2000 --features 1024 --quiet -o disk/x.h5") +
                 " && sed -n 's/syscw: //p' /proc/$$/io; exit");
  EXPECT_LT(std::stoi(run_shell("unshare -rm bash script.sh").standard_output), 200);
}

TEST_F(ClusterFaults, InitializesMpiOnlyUnderLauncher) {
  const std::string slurm_pmix = "SLURM_STEP_ID=0 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.4.0 ";
  const std::map<std::string, bool> is_launched_by_environment{
      {"", false},
      {"SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1", false},
      {"SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 PMI_RANK=0 PMI_SIZE=1", false},
      {slurm_pmix + "SLURM_STEP_NUM_TASKS=1", false},
      {slurm_pmix + "SLURM_STEP_NUM_TASKS=2", true},
      {"SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 OMPI_COMM_WORLD_SIZE=2", true},
      {"SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 PMI_RANK=0 PMI_SIZE=2", true},
      {"SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMIX_NAMESPACE=prterun-1", true},
      {"PMIX_RANK=0", true}};
  for (const auto& [environment, is_launched] : is_launched_by_environment) {
    const std::string command = std::format("{} {}{}", environment, make_fault_prefix("mpi_init_exits"),
                                            build_command_line(fit_arguments_ + "-o out.h5"));
    EXPECT_EQ(run_shell(command).exit_code, is_launched ? 99 : 0) << environment;
  }
}

TEST_F(ClusterFaults, ScriptsUseOptionsOfEveryLauncherAndOmitResumableExitBanner) {
  const std::string path_prefix = write_mock_command("mpirun", R"(
    [ "$1 $2 $3 $4 $5" = "-np 2 --bind-to none program" ] || exit 64
    printf '%s\n' first ------- 'a warning' ------- ------- "  Exit code:    $6" ------- last >&2
    exit $6)");
  const auto launch_with_exit_code = [&](int exit_code) {
    return run_shell(
        std::format("export {}ISPNMF=program ISPNMF_LAUNCHER=mpirun SLURM_CPUS_PER_TASK=2; source "
                    "'{}/jobs/common.sh'; launch 2 {}",
                    path_prefix, ISPNMF_SOURCE, exit_code));
  };
  const ProcessResult result = launch_with_exit_code(75);
  EXPECT_EQ(result.exit_code, 75);
  EXPECT_EQ(result.standard_error, "first\n-------\na warning\n-------\nlast\n");
  EXPECT_THAT(launch_with_exit_code(1).standard_error, HasSubstr("Exit code:    1"));
}

TEST_F(ClusterFaults, NodeLocalFlockDoesNotAdmitSecondJob) {
  const auto first_job = start_fit(make_fault_prefix("other_node"));
  const ProcessResult result = run_program(fit_arguments_ + "-o out.h5 --seed 1 --overwrite");
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.standard_error, HasSubstr("another job is writing"));
}

TEST_F(ClusterFaults, ExpiredLockIsReplacedAndItsOwnerCannotPublish) {
  // A stopped process holds its flock without a heartbeat, as a crashed node can.
  const auto first_job = start_fit();
  kill(first_job->get_pid(), SIGSTOP);
  ASSERT_TRUE(wait_until(
      [&] { return read_file(std::format("/proc/{}/stat", first_job->get_pid())).contains(") T "); }));
  std::filesystem::last_write_time("out.h5.lock", std::chrono::file_clock::now() - std::chrono::minutes(2));
  const ProcessResult result = run_program(fit_arguments_ + "-o out.h5 --seed 1 --overwrite");
  ASSERT_EQ(result.exit_code, 0) << result.standard_error;

  const std::string result_bytes = read_file("out.h5");
  kill(first_job->get_pid(), SIGUSR1);
  kill(first_job->get_pid(), SIGCONT);
  const ProcessResult first_result = first_job->wait_for_exit();
  EXPECT_EQ(first_result.exit_code, 1);
  EXPECT_THAT(first_result.standard_error, HasSubstr("another job has written it"));
  EXPECT_EQ(read_file("out.h5"), result_bytes);
}

TEST_F(ClusterFaults, JobReacquiresDeletedLock) {
  const auto job = start_fit();
  std::filesystem::remove("out.h5.lock");
  EXPECT_TRUE(wait_until([] { return std::filesystem::exists("out.h5.lock"); }));
  kill(job->get_pid(), SIGUSR1);
  EXPECT_EQ(job->wait_for_exit().exit_code, 75);
}

TEST_F(ClusterFaults, RemovesOnlyItsOwnPartialFiles) {
  for (const char* name : {"out.h5.partial", "out.h5.ckpt.0123456789ab.partial", "out.h5.notes.partial",
                           "other.h5.0123456789ab.partial"})
    write_file(name, "x");
  run_and_parse_summary(fit_arguments_ + "-o out.h5");
  using testing::Key;
  EXPECT_THAT(read_directory_files(),
              testing::ElementsAre(Key("data.h5"), Key("other.h5.0123456789ab.partial"), Key("out.h5"),
                                   Key("out.h5.notes.partial")));
}

TEST_F(ClusterFaults, DefaultThreadCountHonoursSlurmCpusPerTask) {
  const ProcessResult result =
      run_shell("unset OMP_NUM_THREADS; SLURM_CPUS_PER_TASK=1 " +
                build_command_line("fit data.h5 -r 2 --max-iter 1 -o out.h5 --json"));
  EXPECT_EQ(result.parse_json()["threads"], 1);
}

TEST_F(ClusterFaults, WarnsIfThreadsShareCore) {
  const std::string command = std::format("taskset -c {} {}", sched_getcpu(),
                                          build_command_line(fit_arguments_ + "-o out.h5 --overwrite"));
  EXPECT_THAT(run_shell(command + " --threads 2").standard_error,
              HasSubstr("2 threads of process 0 share 1 core"));
  EXPECT_EQ(run_shell(command).standard_error, "");
}

TEST_F(ClusterFaults, EndTimeFromSqueueOverridesEnvironment) {
  const auto get_exit_code = [&](int variable_offset_seconds, const std::string& squeue_script) {
    return run_shell(std::format("{}SLURM_JOB_ID=7 SLURM_JOB_END_TIME=$(($(date +%s) + {})) {}",
                                 write_mock_command("squeue", squeue_script), variable_offset_seconds,
                                 build_command_line(fit_arguments_ + "-o out.h5 --overwrite")))
        .exit_code;
  };
  EXPECT_EQ(get_exit_code(-100, "echo 7 $(($(date +%s) + 3600))"), 0);
  EXPECT_EQ(get_exit_code(3, "echo 7 NONE"), 0);
  EXPECT_EQ(get_exit_code(-100, "exit 1"), 0);
  EXPECT_EQ(get_exit_code(3600, "echo 7 $(date +%s)"), 75);
}

}  // namespace
}  // namespace ispnmf::test
