#pragma once

#include <filesystem>

#include "ispnmf/execution.hpp"
#include "ispnmf/input_matrix.hpp"
#include "ispnmf/result_data.hpp"

/// Reading inputs, and reading and writing results. Every function is collective, takes the same path and
/// options on all processes, and throws InputError in a build without file support.
namespace ispnmf {
inline namespace exported {

/// Reads this process's block of the samples in a file of any supported format. `options` takes the input
/// options of the command line, "precision" and "missing". The values are not validated.
InputMatrix read_matrix(ProcessGroup group, const std::filesystem::path& path,
                        const Attributes& options = {});

/// Reads a result or a checkpoint without its solver state. The samples are partitioned evenly.
ResultData load_result(ProcessGroup group, const std::filesystem::path& path);

/// Writes `result` atomically, in the format of docs/files.md. Rejects an existing file unless `overwrite`.
void save_result(ProcessGroup group, const ResultData& result, const std::filesystem::path& path,
                 bool overwrite = false);

}  // namespace exported
}  // namespace ispnmf
