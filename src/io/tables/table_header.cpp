#include "io/tables/table_header.hpp"

#include <format>

#include "io/loading/labels.hpp"
#include "io/tables/headings.hpp"
#include "io/tables/sequences.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

enum class AxisEvidence { kNone, kAmbiguous, kConclusive };

/// Returns the evidence that `numbers`, from the first row, are an axis such as years or wavelengths.
AxisEvidence assess_axis_row(const std::vector<double>& numbers, SampledRows following_rows,
                             bool has_row_names) {
  if (numbers.size() < 2 || !is_strictly_monotonic(numbers)) return AxisEvidence::kNone;
  std::vector<double> following_numbers;
  std::size_t monotonic_row_count = 0;
  for (const SampledRow& row : following_rows) {
    const std::vector<double> row_numbers = parse_row_numbers(row);
    monotonic_row_count += is_strictly_monotonic(row_numbers) ? 1 : 0;
    following_numbers.append_range(row_numbers);
  }
  const auto [minimum, maximum] = std::ranges::minmax(numbers);
  const auto count_between = [&](double low, double high) {
    return std::ranges::count_if(following_numbers,
                                 [&](double number) { return number >= low && number <= high; });
  };
  const bool is_regular = is_evenly_spaced(numbers);
  if (are_years(numbers) && (is_regular || numbers.size() >= 4) && has_row_names &&
      2 * count_between(minimum - 100, maximum + 100) < std::ssize(following_numbers))
    return AxisEvidence::kConclusive;
  const bool is_above_values =
      following_rows.size() >= 3 && minimum > 0 && count_between(minimum / 2, INFINITY) == 0;
  if (is_above_values && numbers.size() >= (is_regular ? 3 : 5)) return AxisEvidence::kConclusive;
  if (4 * monotonic_row_count > following_rows.size()) return AxisEvidence::kNone;
  if (is_regular && numbers.size() >= 2 * kMinSequenceLength) return AxisEvidence::kConclusive;
  // A random row of n values is monotonic with probability 2 / n!.
  const bool is_improbable = numbers.size() >= kMinSequenceLength ||
                             (has_row_names && numbers.size() >= 5 && monotonic_row_count == 0 &&
                              (is_regular || numbers[0] < numbers[1]));
  return is_improbable ? AxisEvidence::kAmbiguous : AxisEvidence::kNone;
}

class HeaderDetector {
 public:
  HeaderDetector(SampledRows rows, const InputOptions& options)
      : body_(rows), options_(options), column_count_(find_modal_column_count(rows)) {
    find_header();
  }

  TableSections get_sections() const { return {header_, body_, column_count_}; }

 private:
  /// Sets `header_` and advances `body_`. Skips title rows, which have few cells or no values.
  void find_header() {
    Index max_nonempty_count = 0;
    for (const SampledRow& row : body_) {
      if (!row.is_comment && row.get_cell_count() == column_count_ && row.count_cells(CellType::kValue) > 0)
        max_nonempty_count = std::max(max_nonempty_count, row.count_nonempty_cells());
    }
    const auto is_mostly_nonempty = [&](const SampledRow& row) {
      return 2 * row.count_nonempty_cells() > max_nonempty_count;
    };
    const auto has_values = [](const SampledRow& row) {
      return !row.is_comment && row.count_cells(CellType::kValue) > 0;
    };
    const auto is_data = [&](const SampledRow& row) {
      return has_values(row) && is_mostly_nonempty(row) && row.get_cell_count() + 1 >= column_count_;
    };
    const SampledRows leading_rows(body_.begin(), std::ranges::find_if(body_, is_data));
    for (const SampledRow& row : leading_rows) {
      const bool has_matching_width = row.get_cell_count() == column_count_ ||
                                      (row.get_cell_count() + 1 == column_count_ && !row.is_comment) ||
                                      row.count_nonempty_cells() + 1 >= max_nonempty_count;
      const bool has_column_names =
          is_mostly_nonempty(row) || (max_nonempty_count == 2 && row.count_nonempty_cells() == 1 &&
                                      &row == &leading_rows.back() && row.cells[0].empty());
      const bool is_free_text =
          row.is_comment && (row.get_cell_count() != column_count_ || row.count_cells(CellType::kValue) > 0);
      const bool is_label_row = header_ != nullptr && !header_->is_comment && header_->cells[0].empty() &&
                                header_->count_nonempty_cells() + 1 == column_count_ &&
                                is_label_column_name(row.cells[0]);
      if (has_matching_width && has_column_names && !is_free_text && !is_label_row && !has_values(row) &&
          (header_ == nullptr || row.count_nonempty_cells() > header_->count_nonempty_cells() ||
           header_->is_comment || max_nonempty_count == 1))
        header_ = &row;
    }
    if (header_ != nullptr && options_.has_header != false) {
      body_ = body_.subspan(header_ - body_.data() + 1);
      return;
    }
    // A short row of values is a ragged data row, not a title, unless a header follows it.
    const SampledRow* first_row =
        header_ != nullptr && !header_->is_comment ? header_ : &*std::ranges::find_if(body_, has_values);
    const SampledRows remaining_rows = body_.subspan(leading_rows.size());
    header_ = nullptr;
    if (!remaining_rows.empty() && options_.has_header.value_or(false)) header_ = remaining_rows.data();
    if (!options_.has_header && remaining_rows.size() > 1 &&
        is_header_with_numbers(remaining_rows[0], remaining_rows.subspan(1)))
      header_ = remaining_rows.data();
    body_ = header_ != nullptr ? remaining_rows.subspan(1) : body_.subspan(first_row - body_.data());
  }

  bool is_header_with_numbers(const SampledRow& row, SampledRows following_rows) const {
    const Index column_shift =
        row.get_cell_count() < column_count_ ? 1 : 0;  // R omits the cell above the row names
    const bool has_row_names =
        is_mostly_strings(following_rows, 0) || following_rows[0].is_only_first_cell_quoted;
    if (column_shift == 1 && has_row_names && row.cell_types[0] != CellType::kString) return true;
    Index string_count = 0;
    std::vector<double> numbers;
    for (Index column = 0; column < row.get_cell_count(); ++column) {
      if (is_mostly_strings(following_rows, column + (has_row_names ? column_shift : 0))) continue;
      string_count += row.cell_types[column] == CellType::kString ? 1 : 0;
      const std::string& cell = row.cells[column];
      if (row.cell_types[column] == CellType::kValue)
        numbers.push_back(try_parse_number(cell).value_or(try_parse_number(cell, ',').value_or(-1)));
    }
    if (string_count > std::ssize(numbers) || is_key_heading(row.cells[0]) ||
        is_label_column_name(row.cells[0]))
      return true;

    // pandas names unnamed columns 0, 1, 2, ...
    bool is_index_sequence = string_count == 0 && row.get_cell_count() == column_count_;
    for (Index index = 0; index < std::ssize(numbers); ++index)
      is_index_sequence = is_index_sequence && numbers[index] == static_cast<double>(index);
    const bool is_monotonic_row = numbers.size() >= 3 && is_strictly_monotonic(numbers);
    if (row.cells[0].empty() && count_in_column(following_rows, 0, CellType::kEmpty) == 0) {
      return has_row_names || is_index_sequence || string_count > 0 || is_monotonic_row ||
             (following_rows.size() >= kMinSequenceLength && has_unique_identifiers(following_rows, 0));
    }
    if (is_monotonic_row && string_count > 0 && row.cell_types[0] == CellType::kString) return true;
    const AxisEvidence axis_evidence = assess_axis_row(numbers, following_rows, has_row_names);
    if (axis_evidence == AxisEvidence::kConclusive) return true;

    const bool is_only_integer_row = std::ranges::none_of(row.cells, has_decimal_separator) &&
                                     std::ranges::all_of(following_rows[0].cells, has_decimal_separator);
    if (is_index_sequence && std::ranges::none_of(row.cells, has_decimal_separator) &&
        (numbers.size() >= kMinSequenceLength || (numbers.size() >= 2 && is_only_integer_row)))
      return true;
    if ((is_index_sequence && numbers.size() >= 3) || axis_evidence == AxisEvidence::kAmbiguous) {
      throw Error(std::format(
          "line {} is ambiguous: it may be a header or a data row; pass --header yes or --header no",
          row.line_number));
    }
    return false;
  }

  SampledRows body_;
  const InputOptions& options_;
  Index column_count_;
  const SampledRow* header_ = nullptr;
};

}  // namespace

TableSections find_table_sections(SampledRows rows, const InputOptions& options) {
  return HeaderDetector(rows, options).get_sections();
}

}  // namespace ispnmf::io
