#pragma once

#include "api/call.hpp"

namespace ispnmf::api {

/// A request whose options and operands have been validated against its CommandSpec.
struct CommandContext {
  Call& call;
  const CommandRequest& request;
  Attributes options;                                        ///< in the canonical form of `parse_option`
  std::map<std::string, std::vector<std::string>> operands;  ///< by name

  std::string get_operand(const std::string& name) const { return operands.at(name).at(0); }
  std::string get_string(const std::string& name) const { return get_attribute<std::string>(options, name); }
  void log_info(std::string_view message) const {
    call.get_events().handle_message(MessageLevel::kInfo, message);
  }

  /// Returns the request's matrix in memory, or else the file `path` with the input options.
  JobInput get_input(const std::string& path) const;

  /// Returns the request's matrix in memory, or else the files of the operand `input`.
  JobInput get_input() const;
};

struct Command {
  CommandSpec spec;  ///< without the group "General", which every command has
  CommandResult (*run_command)(const CommandContext&);
  bool uses_files = false;  ///< it calls src/io directly, so it needs the file backend to be open
};

/// Calls `function.operator()<T>()` with the value type that the option "precision" selects in `options`.
template <class Function>
auto dispatch_precision(const Attributes& options, const Function& function) {
  const bool is_double =
      get_attribute<std::string>(options, "precision") == workflow::get_precision_name<double>();
  return is_double ? function.template operator()<double>() : function.template operator()<float>();
}

OptionSpec make_precision_option();

/// Returns the group with the option "output" of a command that writes something other than a result.
OptionGroup make_output_group(std::string value_name, std::string help);

/// Returns the spec of a resumable command: `groups`, then the output, input and checkpoint options.
CommandSpec make_job_spec(std::string name, std::string summary, std::vector<OperandSpec> operands,
                          std::vector<OptionGroup> groups);

// One file each, in commands/.
Command make_classify_command();
Command make_fit_command();
Command make_rank_command();
Command make_search_command();
Command make_subspace_command();
Command make_transform_command();

/// Returns the commands that exist only with file support.
std::vector<Command> list_file_commands();

}  // namespace ispnmf::api
