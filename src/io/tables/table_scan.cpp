#include "io/tables/table_scan.hpp"

#include <format>

#include <unordered_set>

#include "io/tables/decimal_separator.hpp"
#include "io/tables/headings.hpp"
#include "io/tables/selection.hpp"
#include "io/tables/total_rows.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::io {
namespace {

std::size_t count_distinct_names(const std::vector<std::string>& names) {
  return std::unordered_set<std::string_view>(names.begin(), names.end()).size();
}

/// Returns the descriptions of the first `indices`, followed by the count of the others.
std::string format_index_list(std::span<const Index> indices,
                              const std::function<std::string(Index)>& format_index) {
  constexpr std::size_t kMaxListedCount = 6;
  const std::string list =
      join_values(indices | std::views::take(kMaxListedCount) | std::views::transform(format_index) |
                      std::ranges::to<std::vector>(),
                  ", ");
  return indices.size() > kMaxListedCount
             ? std::format("{} and {} more", list, indices.size() - kMaxListedCount)
             : list;
}

class TableScanner {
 public:
  TableScanner(TextReader& text_reader, const TableLayout& layout, const InputOptions& options)
      : text_reader_(text_reader),
        layout_(layout),
        options_(options),
        roles_(layout.roles),
        key_cells_(layout.key_columns.size()),
        total_detector_(layout, options.decimal_separator) {
    read_records();
    build_row_names();
    exclude_records();
    scan_.column_roles = roles_ |
                         std::views::transform([](ColumnRole role) { return static_cast<Index>(role); }) |
                         std::ranges::to<std::vector>();
    scan_.summary = describe_schema();
    remove_excluded_items(scan_.row_names);
    remove_excluded_items(scan_.labels);
    remove_excluded_items(scan_.batches);
  }

  TableScan take_scan() { return std::move(scan_); }

 private:
  void read_records() {
    const TableDialect& dialect = layout_.dialect;
    DecimalSeparatorDetector separator_detector(layout_, options_.decimal_separator);
    std::vector<Index> empty_columns = layout_.find_columns(ColumnRole::kUnknown);
    text_reader_.seek_to_offset(layout_.body_offset, layout_.body_line_number - 1);
    RowReader row_reader(text_reader_, dialect.delimiter);
    Index record_count = 0;
    bool has_end_marker = false;
    for (; row_reader.read_next_row(); ++record_count) {
      has_end_marker = is_end_marker(row_reader.get_text(), dialect.end_marker);
      if (has_end_marker) break;
      RecordIndex::add_index_entry(scan_.index_entries, row_reader.get_offset(), record_count);
      total_detector_.inspect_record(row_reader.get_text());
      for (const auto& [cells, column] : std::views::zip(key_cells_, layout_.key_columns))
        cells.push_back(read_cell_text(row_reader, column));
      if (dialect.has_stacked_tables) table_names_.push_back(read_cell_text(row_reader, 0));
      if (layout_.labels_column >= 0)
        scan_.labels.push_back(read_cell_text(row_reader, layout_.labels_column));
      if (layout_.batch_column >= 0)
        scan_.batches.push_back(read_cell_text(row_reader, layout_.batch_column));
      if (std::ranges::binary_search(layout_.annotation_rows, record_count)) continue;
      separator_detector.inspect_row(row_reader);
      if (!empty_columns.empty()) resolve_empty_columns(row_reader.get_text(), empty_columns);
    }
    for (const Index column : empty_columns) roles_[column] = ColumnRole::kPadding;
    if (!dialect.end_marker.empty() && !has_end_marker)
      throw Error(std::format("truncated file: the line {} is missing", dialect.end_marker));
    if (const Index listed_count = record_count - dialect.annotation_row_count;
        listed_count != dialect.declared_row_count.value_or(listed_count)) {
      throw Error(std::format("the {} header declares {} rows, but the file has {}", dialect.name,
                              dialect.declared_row_count.value(), listed_count));
    }
    RecordIndex::add_index_entry(scan_.index_entries, row_reader.get_offset(), record_count,
                                 /*is_forced=*/true);
    scan_.decimal_separator = separator_detector.get_separator();
  }

  /// Removes from `empty_columns` those with a cell in `record`, whose type determines their role.
  void resolve_empty_columns(std::string_view record, std::vector<Index>& empty_columns) {
    const std::vector<std::string> cells =
        split_cells(record, layout_.dialect.delimiter, empty_columns.back() + 1);
    std::erase_if(empty_columns, [&](Index column) {
      if (column >= std::ssize(cells) || cells[column].empty()) return false;
      roles_[column] =
          classify_cell(cells[column]) == CellType::kValue ? ColumnRole::kNumber : ColumnRole::kText;
      return true;
    });
  }

  /// Returns the cell at `column` of the current row, or "" in a short row, which the parser rejects.
  std::string read_cell_text(const RowReader& row_reader, Index column) const {
    const char* end = row_reader.get_text().data() + row_reader.get_text().size();
    RawCell cell = scan_cell(row_reader.get_text().data(), end, layout_.dialect.delimiter);
    for (Index column_index = 0; column_index < column; ++column_index) {
      if (cell.is_last) return "";
      cell = scan_cell(cell.next_cell, end, layout_.dialect.delimiter);
    }
    return validate_utf8(cell.get_value(), row_reader.get_line_number());
  }

  /// Uses the first key column, or if it repeats systematically, the fewest key columns that identify the
  /// rows.
  void build_row_names() {
    if (key_cells_.empty()) return;
    used_key_count_ = 1;
    const std::vector<std::string>& first_keys = key_cells_[0];
    const std::size_t record_count = first_keys.size();
    const auto is_repeated = [&](std::size_t index) {
      return std::ranges::count(first_keys, first_keys[index]) > 1;
    };
    if (key_cells_.size() > 1 && record_count > 0 &&
        std::ranges::any_of(std::array{std::size_t{0}, record_count / 2, record_count - 1}, is_repeated) &&
        4 * count_distinct_names(first_keys) <= 3 * record_count) {
      constexpr std::size_t kMaxKeyCount = 8;
      for (std::size_t key_count = 2; key_count <= std::min(key_cells_.size(), kMaxKeyCount); ++key_count) {
        std::vector<std::string> names(record_count);
        std::vector<std::string> keys(key_count);
        for (std::size_t record_index = 0; record_index < record_count; ++record_index) {
          for (const auto& [key, cells] : std::views::zip(keys, key_cells_)) key = cells[record_index];
          names[record_index] = join_keys(keys);
        }
        if (100 * count_distinct_names(names) < 99 * record_count) continue;
        used_key_count_ = key_count;
        scan_.row_names = std::move(names);
        return;
      }
    }
    scan_.row_names = std::move(key_cells_[0]);
  }

  void exclude_records() {
    const Index record_count = scan_.get_record_count();
    const std::vector<std::string>& names = scan_.row_names;
    is_excluded_ = parse_selection(options_.drop_rows, names, record_count, "--drop-rows");
    is_kept_ = parse_selection(options_.keep_rows, names, record_count, "--keep-rows");
    for (Index record_index = 0; record_index < record_count; ++record_index) {
      if (is_kept_[record_index] && is_excluded_[record_index])
        throw Error(format_record_name(record_index) + " is in both --drop-rows and --keep-rows");
      if (!is_kept_[record_index] && !names.empty() && is_unassigned_read_counter(names[record_index]))
        is_excluded_[record_index] = true;
    }
    for (const Index record_index : layout_.annotation_rows) is_excluded_[record_index] = true;
    for (const auto& [record_index, table_name] : std::views::enumerate(table_names_)) {
      if (table_name != table_names_[0] && !is_kept_[record_index]) is_excluded_[record_index] = true;
    }
    if (!layout_.dialect.declared_row_count) exclude_total_records();
    for (Index record_index = 0; record_index < record_count; ++record_index) {
      if (is_excluded_[record_index]) scan_.excluded_records.push_back(record_index);
    }
  }

  /// Excludes a first or last row that is both named as a total and the sum of the others. Either property
  /// without the other is an Error.
  void exclude_total_records() {
    constexpr Index kMinUnnamedTotalRowCount = 5;
    constexpr Index kMaxSummaryRowCount = 4;
    const Index row_count = std::ranges::count(is_excluded_, false);
    if (row_count < 2) return;
    const Index first_index = std::ranges::find(is_excluded_, false) - is_excluded_.begin();
    const auto get_type = [&](Index index) {
      return scan_.row_names.empty() ? HeadingType::kUnknown : classify_heading(scan_.row_names[index]);
    };
    const auto is_summary = [&](Index index) {
      return get_type(index) == HeadingType::kTotal || get_type(index) == HeadingType::kStatistic;
    };
    Index last_index = std::ssize(is_excluded_) - 1;
    while (last_index > first_index &&
           (is_excluded_[last_index] || (is_kept_[last_index] && is_summary(last_index))))
      --last_index;
    for (Index index = std::max(first_index + 1, last_index - kMaxSummaryRowCount); index < last_index;
         ++index) {
      if (is_kept_[index] || is_excluded_[index] || !is_summary(index)) continue;
      throw Error(
          std::format("{} is ambiguous: with the rows below, it may be a block of statistics; {}",
                      format_record_name(index),
                      format_drop_or_keep_advice("rows", std::format("{}-{}", index + 1, last_index + 1))));
    }
    for (const Index index : {last_index, first_index}) {
      if (is_kept_[index] || is_excluded_[index]) continue;
      if (is_summary(index)) {
        if (get_type(index) == HeadingType::kStatistic ||
            !total_detector_.is_total(text_reader_, index, is_excluded_))
          throw_row_question(
              index, "its name is that of a total or a statistic, but it is not the sum of the other rows");
        is_excluded_[index] = true;
      } else if (row_count >= kMinUnnamedTotalRowCount && total_detector_.can_be_total(index, is_excluded_) &&
                 total_detector_.is_total(text_reader_, index, is_excluded_)) {
        throw_row_question(index, "it is the sum of the other rows, so it may be a total");
      }
    }
  }

  std::string format_record_name(Index record_index) const {
    const bool has_name = !scan_.row_names.empty() && !scan_.row_names[record_index].empty();
    return std::format("row {}{}", record_index + 1,
                       has_name ? " " + format_excerpt(scan_.row_names[record_index]) : "");
  }

  [[noreturn]] void throw_row_question(Index record_index, std::string_view cause) const {
    throw Error(
        std::format("{} is ambiguous: {}; {}", format_record_name(record_index), cause,
                    format_drop_or_keep_advice("rows", format_selection(scan_.row_names, record_index))));
  }

  void remove_excluded_items(std::vector<std::string>& items) const {
    if (scan_.excluded_records.empty()) return;
    std::vector<std::string> remaining_items;
    for (const auto& [item, is_excluded] : std::views::zip(items, is_excluded_)) {
      if (!is_excluded) remaining_items.push_back(std::move(item));
    }
    items = std::move(remaining_items);
  }

  std::string describe_schema() const {
    const auto format_column = [&](Index column) { return layout_.format_column_name(column); };
    const auto used_keys = std::span(layout_.key_columns).first(used_key_count_);
    std::string summary = layout_.header.empty() ? "no header" : "a header";
    summary += used_keys.empty() ? ", no row names" : ", row names";
    if (used_keys.size() > 1 || (!used_keys.empty() && used_keys[0] > 0))
      summary += " from " + format_index_list(used_keys, format_column);
    if (count_distinct_names(table_names_) > 1)
      summary += std::format(", only the rows of the first label, {}", format_excerpt(table_names_[0]));
    if (layout_.labels_column >= 0) summary += ", labels in " + format_column(layout_.labels_column);
    if (layout_.batch_column >= 0) summary += ", batches in " + format_column(layout_.batch_column);
    summary += std::format(", values from line {}", layout_.body_line_number);
    if (scan_.decimal_separator == ',') summary += ", decimal commas";
    summary += " (see --header and --row-names)";
    std::vector<Index> ignored_columns;
    for (const auto& [column, role] : std::views::enumerate(layout_.roles)) {
      if (role != ColumnRole::kPadding && roles_[column] != ColumnRole::kNumber &&
          column != layout_.labels_column && column != layout_.batch_column &&
          !std::ranges::contains(used_keys, column))
        ignored_columns.push_back(column);
    }
    if (!ignored_columns.empty())
      summary += std::format("; ignoring {} (see --keep-columns)",
                             format_index_list(ignored_columns, format_column));
    if (!scan_.excluded_records.empty()) {
      summary += std::format(
          "; ignoring {} (see --keep-rows)",
          format_index_list(scan_.excluded_records, [&](Index index) { return format_record_name(index); }));
    }
    if (layout_.sample_axis && !options_.sample_axis) {
      summary += std::format("; the samples are the {} because {}",
                             get_axis_name(layout_.sample_axis.value()), layout_.orientation_reason);
    }
    return summary;
  }

  TextReader& text_reader_;
  const TableLayout& layout_;
  const InputOptions& options_;
  std::vector<ColumnRole> roles_;
  std::vector<std::vector<std::string>> key_cells_;
  std::vector<std::string> table_names_;  // per record, if the dialect has stacked tables
  TotalRowDetector total_detector_;
  std::size_t used_key_count_ = 0;
  std::vector<bool> is_excluded_;
  std::vector<bool> is_kept_;
  TableScan scan_;
};

}  // namespace

std::vector<Index> TableScan::serialize_fields() const {
  std::vector<Index> serialized_fields{decimal_separator};
  for (const std::vector<Index>* field : {&index_entries, &excluded_records, &column_roles}) {
    serialized_fields.push_back(std::ssize(*field));
    serialized_fields.append_range(*field);
  }
  return serialized_fields;
}

TableScan TableScan::deserialize_fields(std::span<const Index> serialized_fields) {
  TableScan scan;
  scan.decimal_separator = static_cast<char>(serialized_fields[0]);
  serialized_fields = serialized_fields.subspan(1);
  for (std::vector<Index>* field : {&scan.index_entries, &scan.excluded_records, &scan.column_roles}) {
    field->assign_range(serialized_fields.subspan(1, serialized_fields[0]));
    serialized_fields = serialized_fields.subspan(1 + field->size());
  }
  return scan;
}

TableScan scan_table(TextReader& text_reader, const TableLayout& layout, const InputOptions& options) {
  return TableScanner(text_reader, layout, options).take_scan();
}

}  // namespace ispnmf::io
