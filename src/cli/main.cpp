#include <malloc.h>

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>
#include <print>
#include <system_error>

#include "cli/help.hpp"
#include "cli/signals.hpp"
#include "cli/slurm.hpp"
#include "cli/summary.hpp"

namespace ispnmf::cli {
namespace {

using TimePoint = std::chrono::steady_clock::time_point;

enum ExitCode : std::uint8_t {
  kSuccess = 0,
  kFailure = 1,
  kInvalidInput = 2,
  kResumable = 75,  ///< EX_TEMPFAIL: stopped early; the same command resumes
};

/// Requires an output, handles termination signals, and sets the default time limit to the end of the Slurm
/// job.
void prepare_resumable_command(const Runtime& runtime, CommandRequest& request) {
  if (get_attribute<std::string>(request.options, "output").empty())
    throw OptionError("output", std::format("is missing; see 'ispnmf {} --help'", request.command));
  install_termination_handlers();
  if (request.options.contains("time-limit") || !runtime.is_root()) return;
  if (const std::optional<double> remaining_seconds = get_slurm_seconds_remaining()) {
    // A job's end is known only to the second, and the launcher needs time to exit.
    constexpr double kMarginSeconds = 5;
    constexpr double kMinLimitSeconds = 1e-3;  // 0 would mean no limit
    const std::chrono::duration<double> elapsed_time = std::chrono::steady_clock::now() - request.start_time;
    request.options["time-limit"] =
        std::max(*remaining_seconds + elapsed_time.count() - kMarginSeconds, kMinLimitSeconds);
  }
}

void print_command_result(Console& console, const CommandSpec& command, const CommandRequest& request,
                          const CommandResult& result) {
  Json summary = Json::object();
  if (command.is_resumable) {
    print_job_summary(console, result, summary);
  } else if (command.name == "search") {
    print_search_hits(console, result, summary);
  } else if (command.name == "info") {
    print_file_info(console, request.operands.front(), result.data, summary);
  } else {
    summarize_output(result, summary);
  }
  console.print_json(summary.dump(-1, ' ', false, Json::error_handler_t::replace));
}

ExitCode dispatch_command(const Runtime& runtime, std::vector<std::string> arguments, TimePoint start_time) {
  const auto print_text = [&](const std::string& text) {
    if (runtime.is_root()) std::print("{}", text);
    return kSuccess;
  };
  if (arguments.empty()) throw InputError("a command is missing; see 'ispnmf --help'");
  if (arguments[0] == "help" && arguments.size() == 2) arguments = {arguments[1], "--help"};
  const std::string& name = arguments[0];
  if (name == "--help" || name == "-h" || name == "help") return print_text(format_program_help());
  if (name == "--version") return print_text(std::format("ispnmf {}\n", get_version()));
  const auto command = std::ranges::find(list_commands(), name, &CommandSpec::name);
  if (command == list_commands().end())
    throw InputError(std::format("there is no command '{}'; see 'ispnmf --help'", name));

  auto [request, program_options] =
      parse_arguments(runtime, *command, {arguments.begin() + 1, arguments.end()});
  if (program_options.prints_help) return print_text(format_command_help(*command));
  runtime.select_instruction_set(program_options.instruction_set);
  Console console(runtime.is_root(), program_options, command->is_resumable);
  request.event_handler = &console;
  request.start_time = start_time;
  if (command->is_resumable) prepare_resumable_command(runtime, request);

  const CommandResult result = run_command(runtime.get_process_group(), request);
  print_command_result(console, *command, request, result);
  if (const int error_number = console.get_output_error_number(); error_number != 0) {
    print_error("cannot write to standard output: " + std::generic_category().message(error_number));
    return kFailure;
  }
  return result.status == JobStatus::kStopped ? kResumable : kSuccess;
}

/// An Error has reached every process, so all of them exit together. Any other exception may be local to this
/// one.
ExitCode run_program(const Runtime& runtime, const std::vector<std::string>& arguments,
                     TimePoint start_time) {
  try {
    return dispatch_command(runtime, arguments, start_time);
  } catch (const Error& error) {
    if (runtime.is_root()) print_error(error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? kInvalidInput : kFailure;
  } catch (const std::bad_alloc&) {
    print_error("out of memory; use more nodes, or fewer processes and threads on each");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  runtime.abort_job(kFailure);
}

}  // namespace
}  // namespace ispnmf::cli

int main(int argc, char** argv) {
  const auto start_time = std::chrono::steady_clock::now();
  // Each iteration frees and reallocates the same work space, which should not be returned to the kernel in
  // between.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  ispnmf::cli::install_signal_handlers();
  const ispnmf::Runtime runtime(argc, argv);
  const int exit_code = ispnmf::cli::run_program(runtime, {argv + 1, argv + argc}, start_time);
  std::fflush(stdout);  // once one process has exited with an error, the launcher kills the others
  return exit_code;
}
