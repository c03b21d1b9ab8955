#pragma once

#include "io/tables/table_dialect.hpp"

namespace ispnmf::io {

enum class ColumnRole {
  kNumber,
  kText,     ///< names, labels, annotations, totals and dropped columns
  kPadding,  ///< an empty column, such as one after a trailing delimiter
  kUnknown,  ///< empty in the sampled rows; `scan_table` assigns one of the other roles
};

/// The schema of a text table, as detected from its first rows.
struct TableLayout {
  TableDialect dialect;
  Index body_offset = 0;
  Index body_line_number = 0;
  std::vector<std::string> header = {};  ///< one name per column, or empty without a header
  std::vector<ColumnRole> roles = {};
  std::vector<Index> key_columns = {};  ///< the row names are the first, joined with others if it repeats
  Index labels_column = -1;
  Index batch_column = -1;
  std::string labels_row = {};              ///< the key of the default labels in `dialect.column_annotations`
  std::vector<Index> annotation_rows = {};  ///< indices among the rows below the header
  std::optional<Axis> sample_axis = {};     ///< set if the format or the names declare it
  std::string orientation_reason = {};

  /// Returns the description of `column` for an error message, such as "column 3 'height'".
  std::string format_column_name(Index column) const;

  /// Returns the column that `selection` selects by name or one-based index, or -1.
  Index find_column(const std::string& selection) const;

  std::vector<Index> find_columns(ColumnRole role) const;
};

/// Detects the schema from the first rows of `text_reader`. Throws an Error if it is ambiguous.
TableLayout detect_layout(TextReader& text_reader, const InputOptions& options);

}  // namespace ispnmf::io
