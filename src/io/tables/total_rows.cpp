#include "io/tables/total_rows.hpp"

#include "io/tables/decimal_separator.hpp"
#include "io/tables/sequences.hpp"

namespace ispnmf::io {

TotalRowDetector::TotalRowDetector(const TableLayout& layout, std::optional<char> declared_separator)
    : layout_(layout),
      declared_separator_(declared_separator),
      columns_(layout.find_columns(ColumnRole::kNumber)) {
  constexpr std::size_t kMaxColumnCount = 16;
  columns_.resize(std::min(columns_.size(), kMaxColumnCount));
}

std::vector<double> TotalRowDetector::parse_values(std::string_view record, bool is_prefix) const {
  std::vector<double> values;
  if (columns_.empty()) return values;
  std::vector<std::string> cells = split_cells(record, layout_.dialect.delimiter, columns_.back() + 2);
  if (is_prefix && record.size() == kPrefixLength) cells.pop_back();
  for (const Index column : columns_) {
    if (column >= std::ssize(cells)) break;
    const std::optional<double> grouped_value = declared_separator_.and_then(
        [&](char separator) { return try_parse_grouped_number(cells[column], separator); });
    values.push_back(grouped_value.value_or(parse_sampled_number(cells[column]).value_or(0)));
  }
  return values;
}

bool TotalRowDetector::can_be_total(Index record_index, const std::vector<bool>& is_excluded) const {
  const bool is_last = record_index + 1 == std::ssize(is_excluded);
  if (!is_last && record_index >= std::ssize(first_prefixes_)) return false;
  const std::vector<double> totals =
      parse_values(is_last ? last_prefix_ : first_prefixes_[record_index], true);
  std::vector<double> sums(totals.size());
  for (const auto& [other_index, prefix] : std::views::enumerate(first_prefixes_)) {
    if (other_index == record_index || is_excluded[other_index]) continue;
    for (const auto& [sum, value] : std::views::zip(sums, parse_values(prefix, true))) sum += value;
  }
  return std::ranges::count_if(totals, [](double total) { return total > 0; }) >= 2 &&
         std::ranges::equal(totals, sums, [](double total, double sum) {
           return total >= sum || is_equal_after_rounding(total, sum);
         });
}

bool TotalRowDetector::is_total(TextReader& text_reader, Index record_index,
                                const std::vector<bool>& is_excluded) const {
  std::vector<double> totals;
  std::vector<double> sums(columns_.size());
  text_reader.seek_to_offset(layout_.body_offset, layout_.body_line_number - 1);
  RowReader row_reader(text_reader, layout_.dialect.delimiter);
  for (Index other_index = 0; other_index < std::ssize(is_excluded) && row_reader.read_next_row();
       ++other_index) {
    const std::vector<double> values = parse_values(row_reader.get_text(), false);
    if (other_index == record_index) {
      totals = values;
    } else if (!is_excluded[other_index]) {
      for (const auto& [sum, value] : std::views::zip(sums, values)) sum += value;
    }
  }
  return std::ranges::equal(totals, sums, is_equal_after_rounding);
}

}  // namespace ispnmf::io
