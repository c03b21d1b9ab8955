#pragma once

#include "io/loading/source.hpp"
#include "io/streams/text.hpp"

/// Sparse text formats without a size header: a first pass finds the shape, and a second one the entries.
namespace ispnmf::io {

/// Calls `handle_line` for each remaining line, and prefixes its errors with the line number.
void for_each_line(TextReader& text_reader, const std::function<void(std::string_view)>& handle_line);

/// Appends the entries of `line`, whose one-based number is `line_number`, to `batch`.
using LineParser = std::function<void(std::string_view line, Index line_number, EntryBatch& batch)>;

/// Returns a Source whose partitions are ranges of the `line_count` lines of `file`.
Source make_line_entry_source(const TextFile& file, Index line_count, LineParser parse_line, Index row_count,
                              Index column_count, Index entry_count);

}  // namespace ispnmf::io
