#pragma once

#include "io/loading/source.hpp"

/// Distinguishes raw counts from logged or scaled values, by a subset of a matrix's entries. Not collective.
namespace ispnmf::io {

/// Opens the matrix with the raw counts among `paths`, which are a file's main matrix and its layers, or the
/// first if none has them. If `scan_index` is empty, it receives the choice; otherwise it provides it.
Source open_raw_counts(const std::vector<std::string>& paths,
                       const std::function<Source(const std::string& path)>& open_matrix,
                       std::vector<Index>& scan_index);

/// Adds a note on the values of `source`. Throws an Error if they are not counts, unless `options.dataset`
/// selected them.
void verify_raw_counts(Source& source, const InputOptions& options);

}  // namespace ispnmf::io
