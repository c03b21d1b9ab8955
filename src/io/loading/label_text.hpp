#pragma once

#include "io/loading/source.hpp"

namespace ispnmf::io {

/// What a label file contains: classes for --labels, or batches for --batch-key.
struct LabelKind {
  const char* option_name;
  const char* item_name;  ///< in the singular, which is also the heading of its column among several
  const char* list_name;  ///< in the plural, which is also its data set in a native file
  bool (*is_heading)(std::string_view column_name);
};

/// The contents of a label file, in file order.
struct LabelFile {
  List labels;
  std::vector<std::string> sample_names = {};  ///< empty if the file has none
};

/// Reads a text file of labels: a list, a table with sample names, or a .cls file. `sample_names` and the
/// shape of `source`, which is the input, determine which cells are a header and which are names.
LabelFile read_text_labels(const std::filesystem::path& path, const Source& source, Axis sample_axis,
                           const std::vector<std::string>& sample_names, const LabelKind& kind);

}  // namespace ispnmf::io
