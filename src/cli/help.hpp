#pragma once

#include <string>

#include "ispnmf/command.hpp"

namespace ispnmf::cli {

/// Returns the text of `ispnmf --help`.
std::string format_program_help();

/// Returns the text of `ispnmf COMMAND --help`.
std::string format_command_help(const CommandSpec& command);

}  // namespace ispnmf::cli
