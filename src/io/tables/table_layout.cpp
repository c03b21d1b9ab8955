#include "io/tables/table_layout.hpp"

#include <array>
#include <format>

#include "io/loading/labels.hpp"
#include "io/tables/cells.hpp"
#include "io/tables/schema_draft.hpp"
#include "io/tables/selection.hpp"
#include "io/tables/sequences.hpp"
#include "io/tables/table_header.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

/// Returns whether `header` lists the terms of a corpus, among which "date" or "class" is an ordinary
/// feature.
bool is_vocabulary(const std::vector<std::string>& header) {
  constexpr Index kMinTermCount = 50;
  const Index term_count = std::ranges::count_if(header, [](const std::string& name) {
    return std::ranges::all_of(name, [](unsigned char character) { return std::islower(character) != 0; });
  });
  return term_count >= kMinTermCount && 4 * term_count >= 3 * std::ssize(header);
}

/// Returns whether `row`, below the header, contains units, labels or a second axis.
bool is_annotation_row(const SampledRow& row, SampledRows following_rows) {
  if (following_rows.empty()) return false;
  const HeadingType type = classify_heading(row.cells[0]);
  const std::vector<double> numbers = parse_row_numbers(row);
  if (!numbers.empty() && (type == HeadingType::kSpectralAxis || type == HeadingType::kPhysicalAxis))
    return is_strictly_monotonic(numbers) &&
           (type == HeadingType::kSpectralAxis || numbers.size() >= kMinSequenceLength);
  if (is_label_column_name(row.cells[0]) && are_integers(numbers))
    return following_rows[0].cells[0] != row.cells[0];
  if (!numbers.empty()) return false;
  // A dash is the unit of a dimensionless quantity. The words are the column roles in Orange's third header
  // row.
  constexpr std::array kHeaderCells{"", "-", "meta", "class", "ignore"};
  if (to_lower_case(row.cells[0]).starts_with("unit") ||
      std::ranges::all_of(row.cells,
                          [&](const std::string& cell) { return std::ranges::contains(kHeaderCells, cell); }))
    return true;
  // pandas writes the name of the index in a row of its own under a header of several levels.
  if (row.count_nonempty_cells() == 1 && is_key_heading(row.cells[0])) return true;
  return std::ranges::any_of(std::views::iota(Index{0}, row.get_cell_count()), [&](Index column) {
    return row.cell_types[column] == CellType::kString && !row.cells[column].starts_with('#') &&
           count_in_column(following_rows, column, CellType::kValue) >
               count_in_column(following_rows, column, CellType::kString);
  });
}

/// Copies to `draft.body` the `rows` that are neither dropped nor further rows of the header.
void select_data_rows(SchemaDraft& draft, SampledRows rows, bool has_header) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const SampledRow& row : rows)
    names.push_back(row.cell_types[0] == CellType::kString ? row.cells[0] : "");
  const std::vector<bool> is_dropped = parse_selection(draft.options.drop_rows, names, std::ssize(rows), "");
  const std::vector<bool> is_kept = parse_selection(draft.options.keep_rows, names, std::ssize(rows), "");
  for (const auto& [row_index, row] : std::views::enumerate(rows)) {
    if (is_dropped[row_index]) continue;
    const std::string name = to_lower_case(row.cells[0]);
    const bool is_batch_row =
        draft.body.empty() && !name.empty() && name == to_lower_case(draft.options.batch_key);
    const bool is_annotation = row_index < draft.layout.dialect.annotation_row_count || is_batch_row ||
                               (draft.is_plain_table() && has_header && draft.body.empty() &&
                                is_annotation_row(row, rows.subspan(row_index + 1)));
    if (!is_annotation || is_kept[row_index]) {
      draft.body.push_back(row);
      continue;
    }
    draft.layout.annotation_rows.push_back(row_index);
    draft.layout.dialect.column_annotations.try_emplace(name, row.cells);
    if (is_label_column_name(name)) draft.layout.labels_row = name;
  }
  if (draft.body.empty())
    throw Error(std::format(
        "the first {} rows are all annotations or in --drop-rows, expected a row of numbers", rows.size()));
}

/// Returns the role that the types of the cells of `column` imply.
ColumnRole detect_cell_role(const SchemaDraft& draft, Index column) {
  const auto is_number = [&](const SampledRow& row) {
    return column < row.get_cell_count() && row.cell_types[column] == CellType::kValue &&
           !is_missing_value(row.cells[column]);
  };
  if (count_in_column(draft.body, column, CellType::kString) > 0)
    return std::ranges::any_of(draft.body, is_number) || (draft.body.size() == 1 && column > 0)
               ? ColumnRole::kNumber
               : ColumnRole::kText;
  if (count_in_column(draft.body, column, CellType::kValue) > 0) return ColumnRole::kNumber;
  const auto is_edge_cell = [&](const SampledRow& row) {
    const auto column_iterator = row.cell_types.begin() + std::min(column, row.get_cell_count());
    const auto is_empty_cell = [](CellType cell_type) { return cell_type == CellType::kEmpty; };
    return std::all_of(column_iterator, row.cell_types.end(), is_empty_cell) ||
           std::all_of(row.cell_types.begin(), column_iterator, is_empty_cell);
  };
  return std::ranges::all_of(draft.body, is_edge_cell) ? ColumnRole::kPadding : ColumnRole::kUnknown;
}

std::vector<std::string> align_header(const SchemaDraft& draft, const SampledRow& header) {
  std::vector<std::string> names = header.cells;
  while (std::ssize(names) > draft.column_count && names.back().empty()) names.pop_back();
  if (std::ssize(names) + 1 == draft.column_count) {
    // R omits the cell above the row names.
    if (draft.layout.roles.back() == ColumnRole::kPadding && !names.back().empty()) {
      names.emplace_back();
    } else if (is_mostly_strings(draft.body, 0) || has_unique_identifiers(draft.body, 0) ||
               draft.options.has_row_names) {
      names.insert(names.begin(), "");
    }
  }
  if (std::ssize(names) != draft.column_count) {
    throw Error(std::format("line {}: the header has {} cells, but the data rows have {}", header.line_number,
                            header.get_cell_count(), draft.column_count));
  }
  for (std::string& name : names) name = validate_utf8(std::move(name), header.line_number);
  return names;
}

void classify_headings(SchemaDraft& draft) {
  draft.has_vocabulary = is_vocabulary(draft.layout.header);
  draft.heading_types.assign(draft.column_count, HeadingType::kUnknown);
  for (const auto& [column, heading] : std::views::enumerate(draft.layout.header)) {
    if (draft.is_dropped[column] || draft.is_kept[column]) continue;
    const bool is_term = draft.has_vocabulary && draft.is_numeric(column) &&
                         heading == to_lower_case(heading) && !heading.contains('_') &&
                         (column > 0 || !has_unique_identifiers(draft.body, column));
    if (!is_term) draft.heading_types[column] = classify_heading(heading);
  }
}

/// Applies the roles that the format and the options declare, and finds `draft.first_column`.
void apply_declared_roles(SchemaDraft& draft) {
  const TableDialect& dialect = draft.layout.dialect;
  for (Index column = 0; column < draft.column_count; ++column) {
    ColumnRole& role = draft.layout.roles[column];
    if (draft.is_kept[column] && draft.is_dropped[column])
      throw Error(draft.layout.format_column_name(column) + " is in both --drop-columns and --keep-columns");
    const std::string heading = draft.get_heading(column);
    const HeadingType type = draft.heading_types[column];
    const bool is_description = type == HeadingType::kDescription || type == HeadingType::kTaxonomy;
    const bool is_empty = role == ColumnRole::kPadding || role == ColumnRole::kUnknown;
    if (is_empty && !heading.empty())
      role = draft.body.size() == 1 && !is_description ? ColumnRole::kNumber : ColumnRole::kUnknown;
    const bool has_strings = count_in_column(draft.body, column, CellType::kString) > 0;
    const bool is_annotation = column < dialect.annotation_column_count ||
                               !heading.starts_with(dialect.value_heading_prefix) ||
                               (is_description && (has_strings || !draft.is_plain_table())) ||
                               (type != HeadingType::kUnknown && is_mostly_strings(draft.body, column));
    if (is_annotation || draft.is_dropped[column]) role = ColumnRole::kText;
    const bool is_declared_value = dialect.declared_row_count && column >= dialect.annotation_column_count &&
                                   !heading.empty() && !draft.is_dropped[column];
    if (draft.is_kept[column] || is_declared_value) role = ColumnRole::kNumber;
  }
  const auto is_ignored = [&](Index column) {
    return draft.is_dropped[column] || draft.layout.roles[column] == ColumnRole::kPadding;
  };
  while (draft.first_column + 1 < draft.column_count && is_ignored(draft.first_column)) ++draft.first_column;
  if (draft.is_dropped[draft.first_column]) throw Error("--drop-columns leaves no column of numbers");
  if (draft.options.has_row_names == false && !is_label_column_name(draft.get_heading(draft.first_column)) &&
      (draft.options.labels.empty() || draft.is_numeric(draft.first_column))) {
    draft.is_kept[draft.first_column] = true;
    draft.layout.roles[draft.first_column] = ColumnRole::kNumber;
  }
}

/// Finds the column that is called label or class. In a vocabulary, only the first or the last one can be.
void detect_named_label_column(SchemaDraft& draft) {
  if ((draft.are_samples_columns() && !draft.layout.sample_axis) || !draft.is_plain_table()) return;
  const std::vector<Index> numeric_columns = draft.layout.find_columns(ColumnRole::kNumber);
  for (const auto& [column, heading] : std::views::enumerate(draft.layout.header)) {
    if (!is_label_column_name(heading) || draft.is_kept[column] || draft.is_dropped[column]) continue;
    if (draft.is_numeric(column)) {
      const bool is_at_edge = column == numeric_columns.front() || column == numeric_columns.back();
      if (numeric_columns.size() < 2 || (!is_at_edge && draft.has_vocabulary)) continue;
    }
    draft.layout.roles[column] = ColumnRole::kText;
    if (draft.layout.labels_column < 0 && !draft.are_samples_columns()) draft.layout.labels_column = column;
  }
}

/// Selects the only text column that is neither the row names nor has the heading of an annotation.
void detect_text_label_column(SchemaDraft& draft) {
  if (draft.are_samples_columns() || !draft.is_plain_table()) return;
  std::vector<Index> candidates = draft.layout.find_columns(ColumnRole::kText);
  std::erase_if(candidates, [&](Index column) {
    const HeadingType type = draft.heading_types[column];
    return draft.is_dropped[column] || column == draft.layout.batch_column ||
           count_in_column(draft.body, column, CellType::kString) == 0 ||
           (!draft.layout.key_columns.empty() && column == draft.layout.key_columns[0]) ||
           type == HeadingType::kDescription || type == HeadingType::kDate || type == HeadingType::kTime;
  });
  if (candidates.size() == 1) draft.layout.labels_column = candidates[0];
}

/// Decides which rows and columns of a table are names, labels, annotations, totals and values.
TableLayout detect_schema(TableDialect dialect, const TableSections& sections, const InputOptions& options) {
  SchemaDraft draft{options,
                    sections.column_count,
                    {.dialect = std::move(dialect),
                     .body_offset = sections.body[0].offset,
                     .body_line_number = sections.body[0].line_number}};
  TableLayout& layout = draft.layout;
  select_data_rows(draft, sections.body, sections.header != nullptr);
  for (Index column = 0; column < draft.column_count; ++column)
    layout.roles.push_back(detect_cell_role(draft, column));
  if (sections.header != nullptr) layout.header = align_header(draft, *sections.header);
  draft.is_kept = parse_selection(options.keep_columns, layout.header, draft.column_count, "--keep-columns");
  draft.is_dropped =
      parse_selection(options.drop_columns, layout.header, draft.column_count, "--drop-columns");
  classify_headings(draft);
  apply_declared_roles(draft);
  layout.labels_column = layout.find_column(options.labels);
  if (layout.labels_column >= 0) layout.roles[layout.labels_column] = ColumnRole::kText;
  layout.batch_column = layout.find_column(options.batch_key);
  if (layout.batch_column >= 0) {
    layout.roles[layout.batch_column] = ColumnRole::kText;
    draft.non_key_columns.insert(layout.batch_column);
  }
  detect_orientation(draft);
  if (layout.labels_column < 0) detect_named_label_column(draft);
  if (draft.is_plain_table()) {
    detect_non_value_columns(draft);
  } else if (options.has_row_names != false) {
    layout.key_columns = {layout.dialect.names_column};
  }
  if (layout.labels_column < 0) detect_text_label_column(draft);
  return std::move(layout);
}

}  // namespace

std::string TableLayout::format_column_name(Index column) const {
  const bool has_name = column < std::ssize(header) && !header[column].empty();
  return std::format("column {}{}", column + 1, has_name ? " " + format_excerpt(header[column]) : "");
}

Index TableLayout::find_column(const std::string& selection) const {
  if (selection.empty()) return -1;
  auto matching_header = std::ranges::find(header, selection);
  if (matching_header == header.end())
    matching_header = std::ranges::find(header, to_lower_case(selection), to_lower_case);
  if (matching_header != header.end()) return matching_header - header.begin();
  const double column_number = try_parse_number(selection).value_or(0);
  return column_number >= 1 && column_number <= static_cast<double>(roles.size())
             ? static_cast<Index>(column_number) - 1
             : -1;
}

std::vector<Index> TableLayout::find_columns(ColumnRole role) const {
  return std::views::iota(Index{0}, std::ssize(roles)) |
         std::views::filter([&](Index column) { return roles[column] == role; }) |
         std::ranges::to<std::vector>();
}

TableLayout detect_layout(TextReader& text_reader, const InputOptions& options) {
  const TableDialect dialect = read_table_dialect(text_reader);
  const std::vector<SampledRow> rows = sample_rows(text_reader, dialect.delimiter, dialect.end_marker);
  if (dialect.header && options.has_header == false)
    throw Error(std::format("--header no does not apply: this format ({}) has a header", dialect.name));
  const TableSections sections =
      dialect.header ? TableSections{&dialect.header.value(), rows, dialect.header.value().get_cell_count()}
                     : find_table_sections(rows, options);
  if (sections.body.empty() || sections.column_count == 0) {
    throw Error(std::format(
        "the table has a header, but no rows of numbers{}",
        dialect.end_marker.empty() ? "" : "; GEO provides sequencing counts as supplementary files"));
  }
  return detect_schema(dialect, sections, options);
}

}  // namespace ispnmf::io
