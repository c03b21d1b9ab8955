#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ispnmf/execution.hpp"
#include "ispnmf/input_matrix.hpp"
#include "ispnmf/option_spec.hpp"
#include "ispnmf/result_data.hpp"

/// Every command of the program, by name. docs/library.md lists what each returns.
namespace ispnmf {

/// A positional argument of a command.
struct OperandSpec {
  std::string name;
  bool is_repeated = false;  ///< only the last operand may repeat
  bool is_required = true;
};

struct CommandSpec {
  std::string name;
  std::string summary;
  std::vector<OperandSpec> operands;
  std::vector<OptionGroup> option_groups;
  bool is_resumable = false;  ///< it polls for a stop request, and writes checkpoints if it has an output
};

struct CommandRequest {
  std::string command;
  std::vector<std::string> operands =
      {};                   ///< in the order of the command line, without those given in memory
  Attributes options = {};  ///< by long name, as in {"max-iter", 100}

  const InputMatrix* input = nullptr;  ///< replaces the operand `input`, or the queries of `search`
  const ResultData* model = nullptr;   ///< replaces the operand `model`

  EventHandler* event_handler = nullptr;
  std::vector<std::string> protected_paths = {};  ///< files that no output may replace, besides the inputs
  std::chrono::steady_clock::time_point start_time = std::chrono::steady_clock::now();  ///< for "time-limit"
};

enum class JobStatus {
  kFinished,
  kAlreadyFinished,  ///< the output held this job's result, which was loaded
  kStopped,          ///< by a stop request or the time limit; the data is partial
};

/// The cost of one phase. `seconds` is this process's; each communication count is the maximum over
/// processes.
struct PhaseStatistics {
  std::string name;
  double seconds = 0;
  std::int64_t message_count = 0;
  std::int64_t message_bytes = 0;
  std::int64_t collective_count = 0;
  std::int64_t collective_bytes = 0;
  double mpi_seconds = 0;
};

struct JobStatistics {
  std::vector<PhaseStatistics> phases;
  double total_seconds = 0;      ///< since `start_time`
  double mpi_seconds = 0;        ///< this process's time blocked in MPI
  double peak_memory_bytes = 0;  ///< the maximum over processes
  int process_count = 1;
  int thread_count = 1;
};

struct CommandResult {
  ResultData data;
  JobStatus status = JobStatus::kFinished;
  std::string output_path = {};  ///< the file that was written: for a stopped job, its checkpoint
  JobStatistics statistics = {};
};

inline namespace exported {

/// Returns the commands of this build. Without file support it has those that work on data in memory.
std::span<const CommandSpec> list_commands();

/// Runs a command. The option "output" is optional for a resumable one. All processes pass the same request,
/// apart from their local data and "time-limit". Collective; throws InputError or Error on all processes.
CommandResult run_command(ProcessGroup group, const CommandRequest& request);

}  // namespace exported
}  // namespace ispnmf
