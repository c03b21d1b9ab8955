#include "io/tables/table_sample.hpp"

#include <format>

#include <array>
#include <cmath>
#include <map>
#include <set>

#include "io/tables/cells.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

constexpr Index kMaxSampledRowCount = 64;
constexpr Index kMaxSampledBytes = 1 << 20;  // applies after the first 8 rows

bool is_value(const std::string& cell) {
  return classify_cell(cell) == CellType::kValue;
}

bool is_sample_complete(Index row_count, const TextReader& text_reader) {
  return row_count >= kMaxSampledRowCount || (row_count >= 8 && text_reader.get_offset() > kMaxSampledBytes);
}

bool is_plain_comment(std::string_view line) {
  return line.starts_with("# ") || line.starts_with("##");
}

/// Returns whether `row` is a comment, as opposed to a data row whose first cell is #1 or #DIV/0!.
bool is_table_comment(std::string_view row, char delimiter) {
  if (!row.starts_with('#')) return false;
  const std::vector<std::string> cells = split_cells(row, delimiter);
  return is_plain_comment(row) || 2 * std::ranges::count_if(cells, is_value) < std::ssize(cells);
}

/// Returns whether `cell` has the form 31.12.2024 or 18.00.00, whose middle group is not one of thousands.
bool is_dotted_date(const std::string& cell) {
  return std::ranges::count(cell, '.') == 2 && cell.rfind('.') - cell.find('.') <= 3;
}

bool is_below_detection_limit(const std::string& cell) {
  constexpr std::array kTokens{"<lod", "<loq", "<dl", "<mdl", "bdl", "nd", "n.d."};
  return cell.size() <= 4 && std::ranges::contains(kTokens, to_lower_case(cell));
}

}  // namespace

CellType classify_cell(const std::string& cell) {
  if (cell.empty()) return CellType::kEmpty;
  if (try_parse_number(cell) || try_parse_number(cell, ',') || is_missing_value(cell) ||
      is_below_detection_limit(cell))
    return CellType::kValue;
  const std::size_t digit_index = cell.find_first_not_of("+-(<>$'\u20AC\u00A3\u2212 ");
  const bool is_formatted_number =
      digit_index != std::string::npos && is_digit(cell[digit_index]) &&
      cell.find_first_not_of("0123456789.,')%$\u20AC\u00A0\u202F\u2019 ", digit_index) == std::string::npos;
  return is_formatted_number && !is_dotted_date(cell) ? CellType::kValue : CellType::kString;
}

std::optional<double> parse_sampled_number(const std::string& cell) {
  return try_parse_number(cell, cell.contains(',') ? ',' : '.').and_then([](double number) {
    return std::isfinite(number) ? std::optional(number) : std::nullopt;
  });
}

char detect_delimiter(TextReader& text_reader) {
  constexpr std::array kDelimiters{'\t', ';', ',', '|', ' '};
  constexpr Index kMaxSampledCellCount = 256;
  std::array<Index, kDelimiters.size()> numeric_cell_counts{};
  // The cell count of the header, or 0 if there is no header or a row has another count.
  std::array<Index, kDelimiters.size()> uniform_widths{};
  for (Index row_count = 0; !is_sample_complete(row_count, text_reader);) {
    const std::optional<std::string_view> line = text_reader.read_next_line();
    if (!line) break;
    if (row_count == 0 && line->starts_with("sep=") && line->size() > 4 &&
        std::ranges::contains(kDelimiters, (*line)[4]))
      return (*line)[4];
    if (trim_whitespace(*line).empty() || is_plain_comment(*line)) continue;
    ++row_count;
    for (std::size_t delimiter_index = 0; delimiter_index < kDelimiters.size(); ++delimiter_index) {
      const std::vector<std::string> cells =
          split_cells(*line, kDelimiters[delimiter_index], kMaxSampledCellCount);
      const Index value_count = cells.size() > 1 ? std::ranges::count_if(cells, is_value) : 0;
      numeric_cell_counts[delimiter_index] += value_count;
      Index& width = uniform_widths[delimiter_index];
      if (row_count == 1 && value_count == 0) width = std::ssize(cells);
      if (width != std::ssize(cells)) width = 0;
    }
  }
  for (std::size_t delimiter_index = 0; delimiter_index + 1 < kDelimiters.size(); ++delimiter_index) {
    if (uniform_widths[delimiter_index] > 2 && numeric_cell_counts[delimiter_index] > 0)
      return kDelimiters[delimiter_index];
  }
  // Names and titles also contain spaces, so the count for the space delimiter is halved.
  numeric_cell_counts.back() /= 2;
  const auto* max_count = std::ranges::max_element(numeric_cell_counts);
  return *max_count > 0 ? kDelimiters[max_count - numeric_cell_counts.begin()] : ' ';
}

std::vector<SampledRow> sample_rows(TextReader& text_reader, char delimiter, std::string_view end_marker) {
  std::vector<SampledRow> sampled_rows;
  Index row_count = 0;
  for (RowReader row_reader(text_reader, delimiter);
       !is_sample_complete(row_count, text_reader) && row_reader.read_next_row();) {
    const std::string_view row = trim_whitespace(row_reader.get_text());
    if (is_end_marker(row, end_marker)) break;
    if (sampled_rows.empty() && row.starts_with("sep=")) continue;
    const bool is_comment = row_count == 0 && is_table_comment(row, delimiter);
    // Of the comments above a table, only the last can be its header.
    if (is_comment) sampled_rows.clear();
    row_count += is_comment ? 0 : 1;
    sampled_rows.push_back(
        {row_reader.get_offset(), row_reader.get_line_number(), is_comment,
         row.starts_with('"') && !row.ends_with('"'),
         split_cells(is_comment ? trim_whitespace(row.substr(1)) : row_reader.get_text(), delimiter)});
    for (const std::string& cell : sampled_rows.back().cells)
      sampled_rows.back().cell_types.push_back(classify_cell(cell));
  }
  return sampled_rows;
}

Index find_modal_column_count(SampledRows rows) {
  std::map<Index, Index> width_frequencies;
  Index modal_width = 0;
  for (const SampledRow& row : rows) {
    if (row.is_comment || row.count_cells(CellType::kValue) == 0) continue;
    const Index width = row.get_cell_count();
    const Index frequency = ++width_frequencies[width];
    // Ties select the larger count: a short first row is usually a title or an R header.
    if (std::pair(frequency, width) > std::pair(width_frequencies[modal_width], modal_width))
      modal_width = width;
  }
  if (modal_width == 0)
    throw Error(std::format("not a numeric table: no number in the {} sampled rows", rows.size()));
  return modal_width;
}

Index count_in_column(SampledRows rows, Index column, CellType cell_type) {
  return std::ranges::count_if(rows, [&](const SampledRow& row) {
    return column < row.get_cell_count() && row.cell_types[column] == cell_type;
  });
}

bool is_mostly_strings(SampledRows rows, Index column) {
  return count_in_column(rows, column, CellType::kString) > count_in_column(rows, column, CellType::kValue);
}

bool has_decimal_separator(const std::string& cell) {
  return cell.find_first_of(".,") != std::string::npos;
}

bool has_unique_identifiers(SampledRows rows, Index column) {
  std::set<std::string> seen_values;
  return std::ranges::all_of(rows, [&](const SampledRow& row) {
    return column < row.get_cell_count() && !has_decimal_separator(row.cells[column]) &&
           seen_values.insert(row.cells[column]).second;
  });
}

std::vector<double> parse_column_numbers(SampledRows rows, Index column) {
  std::vector<double> numbers;
  for (const SampledRow& row : rows) {
    if (const auto number = parse_sampled_number(row.get_cell(column))) numbers.push_back(*number);
  }
  return numbers;
}

std::vector<double> parse_row_numbers(const SampledRow& row) {
  std::vector<double> numbers;
  for (const std::string& cell : row.cells) {
    if (const auto number = parse_sampled_number(cell)) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace ispnmf::io
