#include <format>

#include <algorithm>
#include <cstring>

#include "io/formats/formats.hpp"
#include "io/loading/labels.hpp"
#include "io/tables/decimal_separator.hpp"
#include "io/tables/selection.hpp"
#include "io/tables/table_scan.hpp"
#include "ispnmf/error.hpp"

// CSV, TSV and space-delimited tables. Process 0 scans the file once to index the rows and read their names.
// Then each thread of each process parses the blocks that contain its rows.
namespace ispnmf::io {
namespace {

/// The position after a run of cells.
struct RowPosition {
  const char* cursor;
  Index column;  ///< -1 if `cursor` is at the start of the next row
};

/// The fast path of a row: parses the unquoted numbers from `position` into `output`, up to any other cell or
/// a column whose item in `output_indices` is -1. It is a separate function so that its variables stay in
/// registers.
template <class T>
[[gnu::noinline, gnu::flatten]] RowPosition parse_plain_numbers(RowPosition position, const char* end,
                                                                char delimiter, char decimal_separator,
                                                                std::span<const std::int32_t> output_indices,
                                                                T* output) {
  auto [cursor, column] = position;
  for (; column < std::ssize(output_indices) && output_indices[column] >= 0; ++column) {
    double value = 0;
    const char* number_end = parse_number(cursor, end, decimal_separator, value);
    if (number_end == nullptr) break;
    output[output_indices[column]] = static_cast<T>(value);
    if (*number_end != delimiter || (delimiter == ' ' && number_end[1] <= ' ')) {
      if (*number_end == '\n' && column + 1 == std::ssize(output_indices)) return {number_end + 1, -1};
      break;
    }
    cursor = number_end + 1;
  }
  return {cursor, column};
}

class TableReader {
 public:
  explicit TableReader(const OpenRequest& request)
      : text_reader_(std::make_shared<TextReader>(request.text)),
        layout_(detect_layout(*text_reader_, request.options)),
        is_missing_value_allowed_(request.options.reads_missing_as_nan),
        has_thousands_separators_(request.options.decimal_separator.has_value()) {
    const bool is_first_open = request.scan_index.empty();
    scan_ = is_first_open ? scan_table(*text_reader_, layout_, request.options)
                          : TableScan::deserialize_fields(request.scan_index);
    if (is_first_open) request.scan_index = scan_.serialize_fields();
    if (scan_.column_roles.size() != layout_.roles.size()) throw Error("the file changed while it was read");
    std::ranges::transform(scan_.column_roles, layout_.roles.begin(),
                           [](Index role) { return static_cast<ColumnRole>(role); });
    numeric_columns_ = layout_.find_columns(ColumnRole::kNumber);
    if (numeric_columns_.empty()) throw Error("the table has no column of values, with " + scan_.summary);
    record_index_.emplace(text_reader_, scan_.index_entries);
  }

  Index get_row_count() const { return scan_.get_record_count() - std::ssize(scan_.excluded_records); }
  Index get_column_count() const { return std::ssize(numeric_columns_); }
  const TableLayout& get_layout() const { return layout_; }
  const std::string& get_summary() const { return scan_.summary; }

  List get_names(Axis axis) const {
    if (axis == Axis::kRows) return scan_.row_names;
    return layout_.header.empty() ? List() : select_items(layout_.header, numeric_columns_);
  }

  List get_labels(const std::string& requested_name) const {
    const auto is_requested = [&](Index column) {
      return column >= 0 && !requested_name.empty() && layout_.find_column(requested_name) == column;
    };
    if (is_requested(layout_.batch_column)) return parse_labels(scan_.batches);
    if (is_requested(layout_.labels_column) || (layout_.labels_column >= 0 && requested_name.empty()))
      return parse_labels(scan_.labels);
    const std::string row_name = requested_name.empty() ? layout_.labels_row : to_lower_case(requested_name);
    const auto annotation = layout_.dialect.column_annotations.find(row_name);
    if (row_name.empty() || annotation == layout_.dialect.column_annotations.end()) return {};
    const std::vector<std::string>& cells = annotation->second;
    std::vector<std::string> labels;
    labels.reserve(numeric_columns_.size());
    for (const Index numeric_column : numeric_columns_)
      labels.push_back(numeric_column < std::ssize(cells)
                           ? validate_utf8(cells[numeric_column], layout_.body_line_number)
                           : "");
    return parse_labels(std::move(labels));
  }

  /// Returns the names of the annotation rows, then the headings of the text columns and of the others.
  std::vector<std::string> list_label_names() const {
    std::vector<std::string> names(std::from_range, layout_.dialect.column_annotations | std::views::keys);
    if (layout_.header.empty() || layout_.sample_axis == Axis::kColumns) return names;
    for (const ColumnRole role : {ColumnRole::kText, ColumnRole::kNumber})
      names.append_range(format_list(select_items(layout_.header, layout_.find_columns(role))));
    std::erase(names, "");
    return names;
  }

  template <class T>
  void read_rectangle(Range row_range, Range column_range, T* output) {
    // The index of each table column in an output row, or -1 if the column is not read.
    std::vector<std::int32_t> output_indices(layout_.roles.size(), -1);
    for (std::int32_t position = 0; position < column_range.count; ++position)
      output_indices[numeric_columns_[column_range.first + position]] = position;
    const Index first_record = find_record(row_range.first);
    const Range record_range{first_record, find_record(row_range.end() - 1) + 1 - first_record};
    const std::vector<Index>& excluded_records = scan_.excluded_records;
    record_index_.value().for_each_block(record_range, [&](const TextBlock& block, Range block_records) {
      std::vector<T> discard_buffer(block_records.first < first_record ? column_range.count : 0);
      auto next_excluded = std::ranges::lower_bound(excluded_records, block_records.first);
      const char* position = block.begin();
      for (Index record = block_records.first; record < std::min(block_records.end(), record_range.end());
           ++record) {
        while (position < block.end() && is_empty_row(position, block.end(), layout_.dialect.delimiter))
          position = std::find(position, block.end(), '\n') + 1;
        if (position >= block.end()) throw Error("the file changed while it was read");
        if (next_excluded != excluded_records.end() && *next_excluded == record) {
          ++next_excluded;
          position = skip_row(position, block.end());
          continue;
        }
        const Index output_row = record - (next_excluded - excluded_records.begin()) - row_range.first;
        position =
            parse_row(block, position, record, output_indices,
                      output_row < 0 ? discard_buffer.data() : output + output_row * column_range.count);
      }
    });
  }

 private:
  /// Returns the index of the record that contains the matrix row `row`.
  Index find_record(Index row) const {
    Index record = row;
    for (const Index excluded_record : scan_.excluded_records) {
      if (excluded_record > record) break;
      ++record;
    }
    return record;
  }

  /// Returns the start of the line after the row at `cursor`.
  const char* skip_row(const char* cursor, const char* end) const {
    RawCell cell{{}, cursor, false};
    while (!cell.is_last) cell = scan_cell(cell.next_cell, end, layout_.dialect.delimiter);
    return cell.next_cell == end ? end : cell.next_cell + 1;
  }

  /// Parses the row at `cursor` into `output`, and returns the start of the next line.
  template <class T>
  const char* parse_row(const TextBlock& block, const char* cursor, Index record_index,
                        const std::vector<std::int32_t>& output_indices, T* output) const {
    const char* const row_start = cursor;
    const char* const end = block.end();
    const char delimiter = layout_.dialect.delimiter;
    const char decimal_separator = scan_.decimal_separator == delimiter ? '.' : scan_.decimal_separator;
    const Index column_count = std::ssize(output_indices);
    for (Index column = 0;; ++column) {
      const RowPosition position =
          parse_plain_numbers({cursor, column}, end, delimiter, decimal_separator, output_indices, output);
      if (position.column < 0) return position.cursor;
      cursor = position.cursor;
      column = position.column;
      const std::int32_t output_index = column < column_count ? output_indices[column] : -1;
      const RawCell cell = scan_cell(cursor, end, delimiter);
      if (cell.has_unclosed_quote)
        text_reader_->throw_line_error(block, cursor, ": a quoted cell is not terminated");
      if (cell.is_last && column < column_count - 1 && layout_.roles[column + 1] != ColumnRole::kPadding)
        throw_row_width_error(block, row_start, record_index);
      if (output_index >= 0) {
        output[output_index] = static_cast<T>(parse_cell_value(block, cell, column));
      } else if ((column >= column_count || layout_.roles[column] == ColumnRole::kPadding) &&
                 !cell.get_value().empty()) {
        throw_row_width_error(block, row_start, record_index);
      }
      if (cell.is_last && column < numeric_columns_.back())
        throw_row_width_error(block, row_start, record_index);
      if (cell.is_last) return cell.next_cell + 1;
      cursor = cell.next_cell;
    }
  }

  double parse_cell_value(const TextBlock& block, const RawCell& raw_cell, Index column) const {
    const std::string cell = raw_cell.get_value();
    if (const std::optional<double> value = try_parse_number(cell, scan_.decimal_separator)) return *value;
    const std::optional<double> grouped_value = try_parse_grouped_number(cell, scan_.decimal_separator);
    if (grouped_value && has_thousands_separators_) return grouped_value.value();
    std::string cause = std::format("{} is not a number", format_excerpt(cell));
    if (cell.empty() || is_missing_value(cell)) {
      if (is_missing_value_allowed_) return std::nan("");
      cause = std::format(
          "the cell is {}; fill in or remove missing values, or fit them with --model nmf --missing nan",
          cell.empty() ? "empty" : format_excerpt(cell));
    } else if (grouped_value) {
      cause += std::format("; if it has thousands separators, pass --decimal {}",
                           scan_.decimal_separator == '.' ? "point" : "comma");
    } else if (std::ranges::any_of(cell, is_digit)) {
      cause += std::format("; write numbers like 1234{}5, without units or thousands separators",
                           scan_.decimal_separator);
    } else if (layout_.header.empty() && raw_cell.text.data() < std::find(block.begin(), block.end(), '\n') &&
               block.offset == layout_.body_offset) {
      cause += "; if this line is a header, pass --header yes";
    } else {
      cause += "; if this column contains labels, name it with --labels";
    }
    cause += std::format("; to ignore the column, pass --drop-columns {}",
                         format_selection(layout_.header, column));
    text_reader_->throw_line_error(block, raw_cell.text.data(),
                                   std::format(", {}: {}", layout_.format_column_name(column), cause));
  }

  [[noreturn]] void throw_row_width_error(const TextBlock& block, const char* row_start,
                                          Index record_index) const {
    const std::size_t cell_count = split_cells({row_start, block.end()}, layout_.dialect.delimiter).size();
    if (cell_count == layout_.roles.size())
      text_reader_->throw_line_error(block, row_start,
                                     ": the row has a value in a column that is empty in the first rows");
    text_reader_->throw_line_error(
        block, row_start,
        std::format(": the row has {} cell{}, but the other rows have {}; to ignore it, pass --drop-rows {}",
                    cell_count, cell_count == 1 ? "" : "s", layout_.roles.size(), record_index + 1));
  }

  std::shared_ptr<TextReader> text_reader_;
  TableLayout layout_;
  bool is_missing_value_allowed_;
  bool has_thousands_separators_;
  TableScan scan_;
  std::vector<Index> numeric_columns_;
  std::optional<RecordIndex> record_index_;
};

Source open_table(const OpenRequest& request) {
  const auto table = std::make_shared<TableReader>(request);
  const auto read_rectangle = [table](Range row_range, Range column_range, OutputPointer target) {
    visit_floating_point(target,
                         [&](auto* output) { table->read_rectangle(row_range, column_range, output); });
  };
  Source source = make_dense_source({.row_count = table->get_row_count(),
                                     .column_count = table->get_column_count(),
                                     .read_rectangle = read_rectangle,
                                     .column_block_size = DenseArrayReader::kFullExtent});
  source.format = table->get_layout().dialect.name;
  source.sample_axis = table->get_layout().sample_axis;
  source.layout_summary = table->get_summary();
  source.read_names = [table](Axis axis) { return table->get_names(axis); };
  source.list_sample_columns = [table] { return table->list_label_names(); };
  source.read_labels = [table](const std::string& requested_name) {
    return table->get_labels(requested_name);
  };
  return source;
}

}  // namespace

const Format kTableFormat{"table", [](const FileProbe&) { return true; }, open_table};

}  // namespace ispnmf::io
