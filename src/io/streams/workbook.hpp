#pragma once

#include "io/streams/text_file.hpp"
#include "io/streams/zip_archive.hpp"

namespace ispnmf::io {

/// Returns whether `archive` is an .xlsx workbook.
bool is_workbook(const ZipArchive& archive);

/// Converts a sheet to CSV in memory, with one line per row. `requested_sheet` is a name or a one-based
/// index; if it is empty, exactly one visible sheet must have numbers, or else any data.
TextFile read_sheet(const ZipArchive& archive, const std::string& requested_sheet);

}  // namespace ispnmf::io
