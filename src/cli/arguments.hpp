#pragma once

#include <span>
#include <string>

#include "ispnmf/command.hpp"
#include "ispnmf/runtime.hpp"

namespace ispnmf::cli {

/// The options that only the command line has.
struct ProgramOptions {
  std::string instruction_set = "auto";
  bool is_quiet = false;
  bool prints_json = false;
  bool prints_help = false;
};

struct ParsedArguments {
  CommandRequest request;
  ProgramOptions program_options;
};

/// Parses the `arguments` that follow the name of `command`, over those of its --config file. The library
/// validates the values. Collective; throws InputError on every process.
ParsedArguments parse_arguments(const Runtime& runtime, const CommandSpec& command,
                                const std::vector<std::string>& arguments);

/// Returns the options of `command` as its help lists them.
std::string format_option_help(const CommandSpec& command);

}  // namespace ispnmf::cli
