#include "io/tables/decimal_separator.hpp"

#include <format>

#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

char get_other_separator(char separator) {
  return separator == '.' ? ',' : '.';
}

}  // namespace

void DecimalSeparatorDetector::inspect_cells(const RowReader& row_reader) {
  constexpr Index kInitialRowCount = 64;
  constexpr Index kMaxIntegerCellCount = 256;
  const std::string_view row = row_reader.get_text();
  const char delimiter = layout_.dialect.delimiter;
  ++inspected_row_count_;
  grouped_row_count_ += ambiguous_separator_ != 0 ? 1 : 0;
  const bool is_initial_row = inspected_row_count_ <= kInitialRowCount;
  // A fixed format such as %.3f gives every cell of a column three decimals.
  if (grouped_row_count_ > kInitialRowCount && ambiguous_separator_ == '.' && delimiter != ';' &&
      !has_mixed_column()) {
    separator_ = '.';
    return;
  }
  if (delimiter == ',' && !row.contains('"') && !row.contains('.')) return;
  const char* end = row.data() + row.size();
  const std::string_view numbers_text(
      layout_.roles[0] == ColumnRole::kNumber ? row.data() : scan_cell(row.data(), end, delimiter).next_cell,
      end);
  const bool has_separator =
      numbers_text.contains('.') || numbers_text.contains(delimiter == ',' ? '"' : ',');
  if (!has_separator && !is_initial_row) return;
  const Index column_count = std::ssize(layout_.roles);
  const std::vector<std::string> cells = split_cells(
      row, delimiter, has_separator ? column_count : std::min(column_count, kMaxIntegerCellCount));
  for (std::size_t column = 0; column < cells.size() && separator_ == 0; ++column) {
    if (layout_.roles[column] == ColumnRole::kText) continue;
    const std::string& cell = cells[column];
    const std::size_t separator_index = cell.find_first_of(".,");
    if (separator_index == std::string::npos) {
      if (try_parse_number(cell).value_or(0) >= 1) column_states_[column].has_integer = true;
      continue;
    }
    const char separator = cell[separator_index];
    if (!try_parse_number(cell, separator)) continue;
    if (!try_parse_grouped_number(cell, get_other_separator(separator)) ||
        (separator == '.' && delimiter == ',')) {
      separator_ = separator;
      continue;
    }
    column_states_[column].has_grouped_number = true;
    if (ambiguous_separator_ != 0) continue;
    ambiguous_separator_ = separator;
    ambiguity_message_ = std::format(
        "line {}, {}: in {}, '{}' may be a decimal or a thousands separator, and no other cell disambiguates "
        "it; "
        "pass --decimal {} if it is a decimal separator, or else --decimal {}",
        row_reader.get_line_number(), layout_.format_column_name(static_cast<Index>(column)),
        format_excerpt(cell), separator, separator == '.' ? "point" : "comma",
        separator == '.' ? "comma" : "point");
  }
}

bool DecimalSeparatorDetector::has_mixed_column() const {
  return std::ranges::any_of(column_states_,
                             [](ColumnState state) { return state.has_integer && state.has_grouped_number; });
}

char DecimalSeparatorDetector::get_separator() const {
  if (separator_ != 0) return separator_;
  if (ambiguous_separator_ == ',' ||
      (ambiguous_separator_ == '.' && (layout_.dialect.delimiter == ';' || has_mixed_column())))
    throw Error(ambiguity_message_);
  return '.';
}

std::optional<double> try_parse_grouped_number(std::string_view cell, char decimal_separator) {
  const std::size_t digits_start = std::min(cell.find_first_not_of("+-"), cell.size());
  const std::size_t integer_end = std::min(cell.find(decimal_separator), cell.size());
  if (digits_start >= integer_end || cell[digits_start] == '0' || !is_digit(cell[digits_start])) return {};
  std::string digits(cell.substr(0, digits_start));
  for (std::size_t index = digits_start; index < integer_end; ++index) {
    const bool is_separator_position = (integer_end - index) % 4 == 0;
    if (is_separator_position ? cell[index] != get_other_separator(decimal_separator)
                              : !is_digit(cell[index]))
      return {};
    if (!is_separator_position) digits += cell[index];
  }
  return try_parse_number(digits.append(cell.substr(integer_end)), decimal_separator);
}

}  // namespace ispnmf::io
