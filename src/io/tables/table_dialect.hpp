#pragma once

#include <map>

#include "io/input.hpp"
#include "io/tables/table_sample.hpp"

namespace ispnmf::io {

/// The part of a schema that a table's file format declares. The defaults describe a plain table.
struct TableDialect {
  std::string name = {};  ///< empty for a plain table
  char delimiter = ',';
  std::optional<SampledRow> header = {};
  Axis sample_axis = Axis::kColumns;
  Index names_column = 0;
  Index annotation_column_count = 0;      ///< the leading columns without values, `names_column` included
  Index annotation_row_count = 0;         ///< the rows without values below the header
  std::string value_heading_prefix = {};  ///< a column whose heading lacks it is an annotation
  std::string end_marker = {};            ///< the line that follows the last row
  std::optional<Index> declared_row_count = {};

  /// The file may stack several tables, which the first column names. Only the first of them is read.
  bool has_stacked_tables = false;

  /// Candidates for labels by lower-case name, each with one cell per table column.
  std::map<std::string, std::vector<std::string>> column_annotations = {};
};

/// Recognizes GCT, GEO series matrix, SOFT, featureCounts, mothur and BIOM tables, and advances `text_reader`
/// past the header. For a plain table, it detects the delimiter and restores the position.
TableDialect read_table_dialect(TextReader& text_reader);

}  // namespace ispnmf::io
