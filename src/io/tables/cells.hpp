#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/streams/text.hpp"

/// Tokenization of CSV and other delimited text. The delimiter ' ' matches any sequence of spaces.
namespace ispnmf::io {

/// An unparsed cell: a view into the input text.
struct RawCell {
  std::string_view text;  ///< includes the quotes
  const char* next_cell;  ///< the start of the next cell, or the line end if `is_last`
  bool is_last;
  bool has_unclosed_quote = false;

  /// Returns `text` without surrounding whitespace and quotes.
  std::string get_value() const;
};

RawCell scan_cell(const char* start, const char* end, char delimiter);

/// Returns the values of the first `max_cell_count` cells of `record`.
std::vector<std::string> split_cells(std::string_view record, char delimiter,
                                     Index max_cell_count = INT64_MAX);

/// Returns whether the line at `start` has only empty cells, which is how a spreadsheet saves an empty row.
bool is_empty_row(const char* start, const char* end, char delimiter);

/// Iterates over the non-empty rows of a table. A row spans several lines if a quoted cell contains a
/// newline.
class RowReader {
 public:
  RowReader(TextReader& text_reader, char delimiter, Index max_lines_per_row = 100)
      : text_reader_(text_reader), delimiter_(delimiter), max_lines_per_row_(max_lines_per_row) {}

  bool read_next_row();
  std::string_view get_text() const { return row_; }
  Index get_offset() const { return offset_; }
  Index get_line_number() const { return line_number_; }

 private:
  TextReader& text_reader_;
  char delimiter_;
  Index max_lines_per_row_;
  std::string_view row_;
  std::string multiline_row_;
  Index offset_ = 0;
  Index line_number_ = 0;
};

/// Returns whether `cell` is a missing-value token, such as NA, NaN or null.
bool is_missing_value(std::string_view cell);

}  // namespace ispnmf::io
