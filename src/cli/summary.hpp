#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/console.hpp"

/// Each function prints part of a command's result, and adds its keys to the JSON `summary`.
namespace ispnmf::cli {

using Json = nlohmann::ordered_json;

Json convert_to_json(const Attributes& attributes);

/// Returns the items of the list `name`, or none if `result` has no such list.
std::vector<std::string> get_strings(const ResultData& result, const std::string& name);

/// Prints how a fit ended and its scores, from the root attributes of a result or checkpoint.
void print_fit_outcome(Console& console, const Attributes& root);

/// Prints the table and the recommendation of `rank`, if `result` has them.
void print_rank_table(Console& console, const ResultData& result, Json& summary);

/// Prints a table for a few classes, or else the most frequent misclassifications.
void print_confusion_matrix(Console& console, const ResultData& result);

void print_search_hits(Console& console, const CommandResult& result, Json& summary);

/// Prints the result of any resumable command, where its time went, and how to continue.
void print_job_summary(Console& console, const CommandResult& result, Json& summary);

/// Prints the result of `info` about the file `path`.
void print_file_info(Console& console, const std::string& path, const ResultData& result, Json& summary);

/// For a command that writes a file, and has reported that in a message.
void summarize_output(const CommandResult& result, Json& summary);

}  // namespace ispnmf::cli
