#pragma once

#include "api/command.hpp"
#include "io/store/output_lock.hpp"

namespace ispnmf::api {

// One file each.
Command make_convert_command();
Command make_export_command();
Command make_generate_command();
Command make_info_command();
Command make_report_command();

/// Returns a result whose root attributes describe the matrix `metadata`.
CommandResult summarize_matrix(const workflow::MatrixMetadata& metadata);

/// Returns the header of the result or checkpoint `path`, and protects it and the files that it was made
/// from. Throws InputError for any other file. Collective.
workflow::ResultHeader open_source_result(const CommandContext& context, const std::string& path);

/// Returns the input options, with "preset".
std::vector<OptionGroup> list_input_option_groups();

}  // namespace ispnmf::api
