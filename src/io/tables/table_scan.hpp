#pragma once

#include "io/tables/table_layout.hpp"

namespace ispnmf::io {

/// The part of a table's schema that requires a pass over all records, which are the rows below the header.
struct TableScan {
  std::vector<Index> index_entries;     ///< of a RecordIndex
  std::vector<Index> excluded_records;  ///< ascending
  std::vector<Index> column_roles;      ///< the final ColumnRole of each column
  char decimal_separator = '.';

  // These are not serialized, so only process 0 has them. They omit the excluded records.
  std::vector<std::string> row_names;
  std::vector<std::string> labels;
  std::vector<std::string> batches;
  std::string summary;  ///< the schema, for the log

  Index get_record_count() const { return index_entries.back(); }

  std::vector<Index> serialize_fields() const;
  static TableScan deserialize_fields(std::span<const Index> serialized_fields);
};

/// Indexes the records and reads their names and labels. Throws an Error if a row is ambiguous.
TableScan scan_table(TextReader& text_reader, const TableLayout& layout, const InputOptions& options);

}  // namespace ispnmf::io
