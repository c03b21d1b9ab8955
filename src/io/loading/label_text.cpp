#include "io/loading/label_text.hpp"

#include <algorithm>
#include <format>

#include "analysis/name_alignment.hpp"
#include "io/loading/labels.hpp"
#include "io/tables/cells.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

using LabelCells = std::vector<std::string>;
using LabelRows = std::vector<LabelCells>;

LabelCells read_label_lines(const std::filesystem::path& path, const std::string& encoding) {
  TextReader text_reader(path, encoding);
  LabelCells lines;
  for (RowReader rows(text_reader, ','); rows.read_next_row();) {
    const std::string_view line = rows.get_text();
    if (!is_empty_row(line.data(), line.data() + line.size(), ';') && !line.starts_with("sep="))
      lines.push_back(validate_utf8(std::string(line), rows.get_line_number()));
  }
  return lines;
}

LabelCells extract_label_column(const LabelRows& rows, Index column_index) {
  LabelCells cells;
  cells.reserve(rows.size());
  for (const LabelCells& row : rows) cells.push_back(row[column_index]);
  return cells;
}

Index count_distinct_cells(const LabelCells& cells) {
  return analysis::count_shared_names(cells, cells);
}

bool are_cells_distinct(const LabelCells& cells) {
  return count_distinct_cells(cells) == std::ssize(cells);
}

/// Returns whether `cells` contains at least half of the distinct `sample_names`.
bool lists_sample_names(const LabelCells& cells, const LabelCells& sample_names) {
  return !sample_names.empty() &&
         2 * analysis::count_shared_names(cells, sample_names) >= count_distinct_cells(sample_names);
}

/// Splits a line of a .cls file at blanks. A spreadsheet may have replaced them with commas or semicolons.
LabelCells split_cls_tokens(std::string line) {
  std::ranges::replace_if(
      line, [](char character) { return std::string_view(",;\"").contains(character); }, ' ');
  return split_tokens(line);
}

/// Returns the labels of a categorical .cls file, or nullopt if `lines` are not one. Its lines are
/// "SAMPLE_COUNT CLASS_COUNT 1", "# CLASS_NAMES", and a token for each sample.
std::optional<LabelCells> parse_cls_labels(const LabelCells& lines) {
  if (lines.empty()) return {};
  const LabelCells counts = split_cls_tokens(lines[0]);
  if (counts == LabelCells{"#numeric"})
    throw Error("the .cls file is continuous (#numeric), expected categorical labels");
  const auto is_count = [](const std::string& token) { return std::ranges::all_of(token, is_digit); };
  if (lines.size() < 3 || counts.size() != 3 || !std::ranges::all_of(counts, is_count)) return {};
  const auto marker_index = lines[1].find_first_not_of(" \"");
  if (marker_index == std::string::npos || lines[1][marker_index] != '#') return {};

  const LabelCells class_names = split_cls_tokens(lines[1].substr(marker_index + 1));
  LabelCells tokens;
  for (const std::string& line : lines | std::views::drop(2)) tokens.append_range(split_cls_tokens(line));
  const Index distinct_count = count_distinct_cells(tokens);
  if (std::to_string(tokens.size()) != counts[0] || std::to_string(class_names.size()) != counts[1] ||
      distinct_count > std::ssize(class_names)) {
    throw Error(
        std::format("the .cls header declares {} samples of {} classes, but the file has {} class "
                    "names and {} labels with {} distinct values",
                    counts[0], counts[1], class_names.size(), tokens.size(), distinct_count));
  }
  if (analysis::count_shared_names(tokens, class_names) == distinct_count) return tokens;

  // The tokens are zero-based indices of the names, or else symbols in order of first occurrence.
  std::vector<Index> class_indices;
  class_indices.reserve(tokens.size());
  for (const std::string& token : tokens) {
    const double number = is_count(token) ? try_parse_number(token).value_or(HUGE_VAL) : HUGE_VAL;
    class_indices.push_back(number < static_cast<double>(class_names.size()) ? static_cast<Index>(number)
                                                                             : -1);
  }
  if (std::ranges::contains(class_indices, -1)) class_indices.assign_range(encode_labels(tokens));
  return std::get<LabelCells>(select_items(class_names, class_indices));
}

LabelRows split_label_lines(const LabelCells& lines, char delimiter) {
  LabelRows rows;
  rows.reserve(lines.size());
  for (const std::string& line : lines) rows.push_back(split_cells(line, delimiter));
  return rows;
}

/// Splits `lines` at the first candidate delimiter that gives all rows the same cell count.
LabelRows split_at_common_delimiter(const LabelCells& lines) {
  LabelRows rows;
  for (const char delimiter : {'\t', ';', ',', ' ', '\n'}) {
    // Labels may contain spaces, so a space is a delimiter only in a single-line file or with R's quoted
    // names.
    if (delimiter == ' ' && lines.size() > 1 && !lines.back().starts_with('"')) continue;
    rows = split_label_lines(lines, delimiter);
    const std::size_t column_count = rows.back().size();
    if (rows[0].size() + 1 == column_count && delimiter != ',')
      rows[0].insert(rows[0].begin(), "");  // R format
    if (column_count > 1 &&
        std::ranges::all_of(rows, [&](const LabelCells& row) { return row.size() == column_count; }))
      break;
  }
  while (rows[0].size() > 1 &&
         std::ranges::all_of(rows, [](const LabelCells& row) { return row.back().empty(); })) {
    for (LabelCells& row : rows) row.pop_back();
  }
  return rows;
}

/// Splits each of `lines` into its first word and the remainder. Returns no rows if a line other than the
/// first has one word.
LabelRows split_at_first_blank(const LabelCells& lines) {
  LabelRows rows;
  for (const std::string& line : lines) {
    const std::string_view text = trim_whitespace(line);
    const std::size_t blank_index = text.find_first_of(" \t");
    if (blank_index != std::string_view::npos) {
      rows.push_back(
          {std::string(text.substr(0, blank_index)), split_cells(text.substr(blank_index), '\n')[0]});
    } else if (rows.empty()) {
      rows.push_back({"", std::string(text)});  // R format
    } else {
      return {};
    }
  }
  return rows;
}

/// Splits `lines` into cells. A space or a comma may be a delimiter or part of a label; it is a delimiter if
/// the cells before it are sample names.
LabelRows split_label_table(const LabelCells& lines, const LabelCells& sample_names, const LabelKind& kind) {
  LabelRows rows = split_at_common_delimiter(lines);
  if (rows.size() == 1) return rows;
  const Index column_count = std::ssize(rows[0]);
  if (column_count > 1 && std::ranges::any_of(rows[0], kind.is_heading)) return rows;
  for (Index column_index = 0; column_count > 1 && column_index < column_count; ++column_index) {
    if (lists_sample_names(extract_label_column(rows, column_index), sample_names)) return rows;
  }
  const bool is_comma_in_labels =
      column_count > 1 && !are_cells_distinct(extract_label_column(rows, 0)) &&
      std::ranges::all_of(lines | std::views::drop(1), [](const std::string& line) {
        return (line.contains(", ") || line.contains("; ")) && !line.contains('\t');
      });
  if (is_comma_in_labels) return split_label_lines(lines, '\n');

  LabelRows word_rows = split_at_first_blank(column_count == 1 ? extract_label_column(rows, 0) : lines);
  if (!word_rows.empty()) {
    const LabelCells first_words = extract_label_column(word_rows, 0);
    const Index class_count = count_distinct_cells(extract_label_column(word_rows, 1));
    // Without matching names, the first words must look like identifiers: distinct, and with digits.
    const auto has_digit = [](const std::string& word) { return std::ranges::any_of(word, is_digit); };
    const bool has_identifiers = column_count == 1 && are_cells_distinct(first_words) && class_count > 1 &&
                                 class_count < std::ssize(lines) &&
                                 std::ranges::all_of(first_words | std::views::drop(1), has_digit);
    if (has_identifiers || lists_sample_names(first_words, sample_names)) return word_rows;
  }
  return rows;
}

/// Returns the column of `rows` with the sample names: the one that shares most with `sample_names`, or else
/// one of distinct cells, preferably not a default index. Returns -1 if there is none.
Index find_sample_name_column(const LabelRows& rows, Index label_column, const LabelCells& sample_names) {
  Index best_column = -1;
  Index best_score = 0;
  for (Index column_index = 0; column_index < std::ssize(rows[0]) && rows[0].size() > 1; ++column_index) {
    if (column_index == label_column) continue;
    const LabelCells cells = extract_label_column(rows, column_index);
    Index score = 0;
    if (lists_sample_names(cells, sample_names)) {
      score = 2 + analysis::count_shared_names(cells, sample_names);
    } else if (are_cells_distinct(cells)) {
      const bool is_text = !try_parse_number(cells[1]);
      score = is_text ? 2 : static_cast<Index>(column_index == 0);
    }
    if (score <= best_score) continue;
    best_score = score;
    best_column = column_index;
  }
  // Without evidence from `sample_names`, a later column may be the labels of samples that all differ.
  const bool has_leading_names = rows[0].size() == 2 && label_column < 0 && best_score == 2 &&
                                 are_cells_distinct(extract_label_column(rows, 0));
  return has_leading_names ? 0 : best_column;
}

/// Returns whether `labels[0]` is a header: it is a label column name, or the only non-numeric label, or a
/// unique string without which the label count matches an axis of `source`.
bool is_label_header(const LabelCells& labels, const LabelCells& first_row, const Source& source,
                     Axis sample_axis, const LabelKind& kind) {
  const auto is_non_numeric = [](const std::string& cell) {
    return !cell.empty() && !try_parse_number(cell) && !is_missing_value(cell);
  };
  if (kind.is_heading(labels[0])) return true;
  if (std::ssize(labels) == source.get_extent(sample_axis) && !try_parse_number(labels[1])) return false;
  if (first_row.size() > 1 && first_row[0].empty()) return true;
  const bool has_other_non_numeric = std::any_of(labels.begin() + 1, labels.end(), is_non_numeric);
  if (is_non_numeric(labels[0]) && !has_other_non_numeric) return true;
  const Index remaining_count = std::ssize(labels) - 1;
  return has_other_non_numeric && std::ranges::count(labels, labels[0]) == 1 &&
         (remaining_count == source.row_count || remaining_count == source.column_count);
}

}  // namespace

LabelFile read_text_labels(const std::filesystem::path& path, const Source& source, Axis sample_axis,
                           const std::vector<std::string>& sample_names, const LabelKind& kind) {
  LabelCells lines = read_label_lines(path, source.text_encoding);
  if (const std::optional<LabelCells> cls_labels = parse_cls_labels(lines))
    return {parse_labels(cls_labels.value())};
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("# "); });
  if (lines.empty()) throw Error(std::format("the {} file has no non-empty rows", kind.item_name));
  const LabelRows rows = split_label_table(lines, sample_names, kind);
  if (rows.size() == 1) return {parse_labels(rows[0])};

  const Index column_count = std::ssize(rows[0]);
  const auto label_header = std::ranges::find_if(rows[0], kind.is_heading);
  Index label_column = label_header != rows[0].end() ? label_header - rows[0].begin() : -1;
  const Index name_column = find_sample_name_column(rows, label_column, sample_names);
  if (label_column < 0 && column_count > 2) {
    throw Error(
        std::format("the {1} file has {0} columns, expected 1 ({1}) or 2 (sample name, {1}); remove the "
                    "other columns, or name the {1} column '{1}'",
                    column_count, kind.item_name));
  }
  if (label_column < 0 && column_count == 2 && name_column < 0) {
    throw Error(std::format(
        "the {0} file has 2 columns, but the first, which ends with {1}, repeats values that are not the "
        "input's sample names{2}; name the {0} column '{0}', or quote each line if it is one {0}",
        kind.item_name, format_excerpt(rows.back()[0]),
        sample_names.empty() ? "" : ", such as " + format_excerpt(sample_names[0])));
  }
  if (label_column < 0) label_column = name_column == 0 ? 1 : 0;

  LabelCells labels = extract_label_column(rows, label_column);
  LabelCells names = name_column >= 0 ? extract_label_column(rows, name_column) : LabelCells();
  const bool are_both_named = !names.empty() && !sample_names.empty();
  const bool starts_with_sample = are_both_named && std::ranges::contains(sample_names, names[0]);
  if (!starts_with_sample && (is_label_header(labels, rows[0], source, sample_axis, kind) ||
                              (are_both_named && names.size() == sample_names.size() + 1))) {
    labels.erase(labels.begin());
    if (!names.empty()) names.erase(names.begin());
  }
  return {parse_labels(std::move(labels)), std::move(names)};
}

}  // namespace ispnmf::io
