#pragma once

#include <algorithm>
#include <span>

#include "io/streams/text.hpp"

/// The first rows of a table, from which its schema is detected.
namespace ispnmf::io {

enum class CellType { kEmpty, kValue, kString };

/// Returns kValue for any cell intended as a number, even one that the parser rejects: NA, 1,234.5 or 5%.
CellType classify_cell(const std::string& cell);

/// Returns the value of `cell` with either decimal separator, or nullopt if it is not a finite number.
std::optional<double> parse_sampled_number(const std::string& cell);

bool has_decimal_separator(const std::string& cell);

struct SampledRow {
  Index offset;
  Index line_number;
  bool is_comment;
  bool is_only_first_cell_quoted;
  std::vector<std::string> cells;
  std::vector<CellType> cell_types = {};

  /// Returns the cell at `column`, which is empty if the row is too short.
  std::string get_cell(Index column) const { return column < get_cell_count() ? cells[column] : ""; }
  Index get_cell_count() const { return std::ssize(cells); }
  Index count_cells(CellType cell_type) const { return std::ranges::count(cell_types, cell_type); }
  Index count_nonempty_cells() const { return get_cell_count() - count_cells(CellType::kEmpty); }
};

using SampledRows = std::span<const SampledRow>;

/// Returns the delimiter in Excel's "sep=" line; or else the candidate that splits a header and all rows into
/// equally many cells; or else the one that yields the most numeric cells.
char detect_delimiter(TextReader& text_reader);

/// Reads the rows from the position of `text_reader`, up to a row that starts with a non-empty `end_marker`.
std::vector<SampledRow> sample_rows(TextReader& text_reader, char delimiter, std::string_view end_marker);

/// Returns whether the first cell of `row` is the non-empty `end_marker`.
inline bool is_end_marker(std::string_view row, std::string_view end_marker) {
  return !end_marker.empty() && row.substr(row.starts_with('"') ? 1 : 0).starts_with(end_marker);
}

/// Returns the most frequent cell count among the `rows` that contain values.
Index find_modal_column_count(SampledRows rows);

Index count_in_column(SampledRows rows, Index column, CellType cell_type);
bool is_mostly_strings(SampledRows rows, Index column);

/// Returns whether the cells of `column` are distinct and have no decimal separator.
bool has_unique_identifiers(SampledRows rows, Index column);

/// Return the numbers in one column or row, without the other cells.
std::vector<double> parse_column_numbers(SampledRows rows, Index column);
std::vector<double> parse_row_numbers(const SampledRow& row);

}  // namespace ispnmf::io
