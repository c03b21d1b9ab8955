#pragma once

#include <functional>

#include "io/streams/stream.hpp"

namespace ispnmf::io {

/// Selects the text inside a file. An empty field has its default.
struct TextSelection {
  std::string encoding = {};
  std::string sheet = {};   ///< of a workbook: a name or a one-based index
  std::string member = {};  ///< of a zip archive
};

/// UTF-8 text from a plain or gzipped file, a member of a zip archive, or a sheet of a workbook as CSV.
struct TextFile {
  /// Returns a new stream that is independent of the others. Thread-safe.
  std::function<std::shared_ptr<Stream>()> open_contents = {};

  std::string member_name = {};  ///< set for a zip archive
  std::string sheet_name = {};   ///< set for a workbook
};

TextFile find_text_file(const std::filesystem::path& path, const TextSelection& selection);

}  // namespace ispnmf::io
