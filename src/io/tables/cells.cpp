#include "io/tables/cells.hpp"

#include <format>

#include <algorithm>
#include <array>

#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

const char* skip_spaces(const char* cursor, const char* end) {
  while (cursor < end && *cursor == ' ') ++cursor;
  return cursor;
}

bool has_open_quote_at_end(std::string_view row, char delimiter) {
  if (!row.contains('"')) return false;  // a forward search is faster than rfind
  const auto last_quote_index = row.rfind('"');
  for (const char* cursor = row.data(); cursor <= &row[last_quote_index];) {
    const RawCell cell = scan_cell(cursor, row.data() + row.size(), delimiter);
    if (cell.is_last) return cell.has_unclosed_quote;
    cursor = cell.next_cell;
  }
  return false;
}

}  // namespace

RawCell scan_cell(const char* start, const char* end, char delimiter) {
  start = skip_spaces(start, end);
  const char* cursor = start;
  bool is_in_quotes = cursor < end && *cursor == '"';
  if (is_in_quotes) {
    for (++cursor; cursor < end && is_in_quotes; ++cursor) {
      if (*cursor != '"') continue;
      is_in_quotes = cursor + 1 < end && cursor[1] == '"';
      if (is_in_quotes) ++cursor;
    }
  }
  while (cursor < end && *cursor != delimiter && *cursor != '\n') ++cursor;
  const std::string_view text(start, cursor - start);
  if (delimiter == ' ') {
    while (cursor < end && is_blank(*cursor)) ++cursor;
  }
  const bool is_last_cell = cursor == end || *cursor == '\n';
  return {text, is_last_cell || delimiter == ' ' ? cursor : cursor + 1, is_last_cell, is_in_quotes};
}

std::string RawCell::get_value() const {
  const std::string_view trimmed_text = trim_whitespace(text);
  if (trimmed_text.size() < 2 || !trimmed_text.starts_with('"') || !trimmed_text.ends_with('"'))
    return std::string(trimmed_text);
  std::string unquoted_text;
  for (std::size_t index = 1; index + 1 < trimmed_text.size(); ++index) {
    if (trimmed_text[index] != '\r') unquoted_text += trimmed_text[index];
    if (trimmed_text[index] == '"' && trimmed_text[index + 1] == '"') ++index;
  }
  return std::string(trim_whitespace(unquoted_text));
}

std::vector<std::string> split_cells(std::string_view record, char delimiter, Index max_cell_count) {
  std::vector<std::string> cells;
  for (RawCell cell{{}, record.data(), false}; !cell.is_last && std::ssize(cells) < max_cell_count;) {
    cell = scan_cell(cell.next_cell, record.data() + record.size(), delimiter);
    cells.push_back(cell.get_value());
  }
  return cells;
}

bool is_empty_row(const char* start, const char* end, char delimiter) {
  constexpr char kDosEofCharacter = '\x1A';
  for (const char* cursor = start; cursor < end && *cursor != '\n'; ++cursor) {
    if (*cursor == '"' && cursor + 1 < end && cursor[1] == '"') {
      ++cursor;
    } else if (*cursor != delimiter && !is_blank(*cursor) && *cursor != kDosEofCharacter) {
      return false;
    }
  }
  return true;
}

bool RowReader::read_next_row() {
  std::optional<std::string_view> line;
  do {
    offset_ = text_reader_.get_offset();
    line = text_reader_.read_next_line();
    if (!line) return false;
  } while (is_empty_row(line->data(), line->data() + line->size(), delimiter_));
  line_number_ = text_reader_.get_line_number();
  row_ = *line;
  if (!has_open_quote_at_end(row_, delimiter_)) return true;
  multiline_row_ = row_;
  do {
    line = text_reader_.read_next_line();
    if (!line || text_reader_.get_line_number() - line_number_ >= max_lines_per_row_)
      throw Error(std::format("line {}: a quoted cell is not terminated within {} lines", line_number_,
                              max_lines_per_row_));
    multiline_row_.append("\n").append(*line);
    // The line continues a quoted cell, so it is scanned as if it opened one.
  } while (has_open_quote_at_end('"' + std::string(*line), delimiter_));
  row_ = multiline_row_;
  return true;
}

bool is_missing_value(std::string_view cell) {
  constexpr std::array kMissingValueTokens{"na", "n/a", "#n/a", "<na>", "nan", "null", "-", "?", "."};
  return cell.size() <= 4 && std::ranges::contains(kMissingValueTokens, to_lower_case(cell));
}

}  // namespace ispnmf::io
