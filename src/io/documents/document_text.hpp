#pragma once

#include <filesystem>
#include <string>

#include "core/index.hpp"

namespace ispnmf::io {

/// Throws an Error with the cause and the line if `contents`, which starts at `first_line_number`, is binary
/// or is not UTF-8.
void validate_document_text(std::string_view contents, Index first_line_number = 1);

/// Returns the validated contents of the plain or gzipped file `path`, converted from `encoding` unless that
/// is empty.
std::string read_document_text(const std::filesystem::path& path, const std::string& encoding);

}  // namespace ispnmf::io
