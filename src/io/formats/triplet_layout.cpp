#include "io/formats/triplet_layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <ranges>
#include <set>

#include "io/loading/labels.hpp"
#include "io/tables/cells.hpp"
#include "io/tables/selection.hpp"

namespace ispnmf::io {
namespace {

using TripletCells = std::vector<std::string>;

bool is_numeric_cell(const std::string& cell) {
  return try_parse_number(cell) || try_parse_number(cell, ',');
}

/// Returns whether `cell` is an ISO date, or a Unix time between 1995 and 2065 in seconds or milliseconds.
bool is_timestamp_cell(const std::string& cell) {
  const double value = try_parse_number(cell).value_or(0);
  return (value >= 7.8e8 && value < 3e9) || (value >= 7.8e11 && value < 3e12) ||
         (cell.size() >= 10 && is_digit(cell[0]) && cell[4] == '-' && cell[7] == '-');
}

/// Returns whether `name` is one of `stems`, with an optional suffix such as "_id".
bool has_key_stem(std::string_view name, std::initializer_list<std::string_view> stems) {
  return std::ranges::any_of(stems, [&](std::string_view stem) {
    if (!name.starts_with(stem)) return false;
    std::string_view suffix = name.substr(stem.size());
    if (suffix.find_first_of("_-. ") == 0) suffix.remove_prefix(1);
    return std::ranges::contains(std::array{"", "id", "name", "index", "idx"}, suffix);
  });
}

/// Fills `layout.columns` from the `rows` below the header.
void select_triplet_columns(TripletLayout& layout, std::span<const TripletCells> rows,
                            const InputOptions& options) {
  const auto is_true_for_column = [&](Index column, const auto& predicate) {
    return std::ranges::all_of(
        rows, [&](const TripletCells& row) { return column >= std::ssize(row) || predicate(row[column]); });
  };
  const std::vector<bool> is_dropped =
      parse_selection(options.drop_columns, layout.header, layout.cell_count, "");
  for (Index column = 0; column < layout.cell_count; ++column) {
    const std::string name = layout.header.empty() ? "" : layout.header[column];
    const bool is_index = column == 0 && !layout.header.empty() && name.empty() && layout.cell_count > 3;
    if (!is_dropped[column] && !is_index && !is_true_for_column(column, std::mem_fn(&std::string::empty)))
      layout.columns.push_back(column);
  }
  layout.has_timestamps =
      layout.columns.size() == 4 && is_true_for_column(layout.columns[3], is_timestamp_cell);
  if (layout.has_timestamps) layout.columns.pop_back();
  // If only one of three columns has numbers, it contains the values wherever it is.
  const auto is_text_column = [&](Index column) {
    return is_true_for_column(column, std::not_fn(is_numeric_cell));
  };
  if (layout.columns.size() == 3 && std::ranges::count_if(layout.columns, is_text_column) == 2)
    std::ranges::stable_partition(layout.columns, is_text_column);
}

/// The statistics of a candidate key column.
struct KeyStatistics {
  std::set<std::string> distinct_keys;
  bool is_numeric = true;
  bool is_integer = true;
  bool is_sorted = true;
  double previous_value = 0;

  void add_key(const std::string& key) {
    distinct_keys.insert(key);
    is_numeric = is_numeric && (key.empty() || is_numeric_cell(key) || is_missing_value(key));
    const double value = try_parse_number(key).value_or(-1);
    is_integer = is_integer && value >= 0 && value == std::floor(value);
    is_sorted = is_sorted && value >= previous_value;
    previous_value = value;
  }
  double count_keys() const { return static_cast<double>(distinct_keys.size()); }

  /// A substitution such as C>A and its context are two parts of one feature name.
  bool has_substitutions() const {
    return std::ranges::all_of(distinct_keys,
                               [](const std::string& key) { return key.size() == 3 && key[1] == '>'; });
  }
};

}  // namespace

std::vector<std::string> TripletLayout::split_line(std::string_view line) const {
  if (is_empty_row(line.data(), line.data() + line.size(), delimiter)) return {};
  if (delimiter != ':') return split_cells(line, delimiter);
  std::vector<std::string> cells;
  for (const auto cell : std::views::split(line, std::string_view("::")))
    cells.emplace_back(trim_whitespace(std::string_view(cell)));
  return cells;
}

std::string TripletLayout::get_column_name(std::size_t position) const {
  return header.empty() ? "" : to_lower_case(header[columns[position]]);
}

bool is_sample_key_name(std::string_view name) {
  return has_key_stem(name, {"sample", "user", "customer", "cell", "barcode", "doc", "document", "site",
                             "plot", "subject", "patient"});
}

bool is_feature_key_name(std::string_view name) {
  return has_key_stem(name, {"feature", "item", "movie", "book", "product", "artist", "song", "gene", "word",
                             "term", "species", "taxon", "otu", "variable"});
}

std::optional<TripletLayout> detect_triplet_layout(const FileProbe& probe) {
  constexpr Index kMaxSampledLineCount = 64;
  constexpr std::size_t kMaxLineSize = 4096;
  std::vector<std::string> lines;
  std::vector<Index> line_numbers;
  TextReader text_reader(probe.text);
  while (std::ssize(lines) < kMaxSampledLineCount) {
    const std::optional<std::string_view> line = text_reader.read_next_line();
    if (!line) break;
    if (line->size() > kMaxLineSize) return {};
    const bool is_comment =
        lines.empty() && (line->starts_with('#') || line->starts_with('%') || line->starts_with("sep="));
    if (is_comment || line->find_first_not_of(" \t,;\"\x1A") == std::string_view::npos) continue;
    lines.emplace_back(*line);
    line_numbers.push_back(text_reader.get_line_number());
  }
  if (lines.empty()) return {};

  TripletLayout layout;
  for (const char delimiter : {':', '\t', ';', ',', '|', ' '}) {
    layout.delimiter = delimiter;
    layout.cell_count = std::ssize(layout.split_line(lines[lines.size() / 2]));
    if (layout.cell_count >= 3) break;
  }
  if (layout.cell_count < 3) return {};
  const auto rows = lines |
                    std::views::transform([&](const std::string& line) { return layout.split_line(line); }) |
                    std::ranges::to<std::vector>();
  const auto has_numbers = [](const TripletCells& row) {
    return std::ranges::any_of(row, is_numeric_cell) || (row.size() >= 3 && is_missing_value(row[2]));
  };
  const auto has_two_keys = [&](const TripletCells& row) {
    return std::ssize(row) == layout.cell_count && !row[0].empty() && !row[1].empty();
  };
  // Above the first number are titles, the header, and entries whose value is empty or invalid.
  Index body_index = std::ranges::find_if(rows, has_numbers) - rows.begin();
  if (body_index == std::ssize(rows)) return {};
  while (body_index > 0 && has_two_keys(rows[body_index - 1]) &&
         (rows[body_index - 1][2].empty() || (body_index > 1 && has_two_keys(rows[body_index - 2]))))
    --body_index;
  if (body_index == 0 && probe.options.has_header == true) body_index = 1;
  if (body_index == std::ssize(rows)) return {};
  if (probe.options.has_header == false) body_index = 0;
  if (body_index > 0) {
    TripletCells header = rows[body_index - 1];
    if (std::ssize(header) + 1 == layout.cell_count &&
        layout.cell_count > 3)  // R omits the cell above the row names
      header.insert(
          rows[body_index].empty() || rows[body_index].back().empty() ? header.end() : header.begin(), "");
    if (std::ssize(header) == layout.cell_count && std::ssize(header) - std::ranges::count(header, "") >= 2)
      layout.header = std::move(header);
  }
  layout.has_ambiguous_header =
      body_index == 0 && !probe.options.has_header &&
      std::ranges::equal(rows[0] | std::views::take(3), TripletCells{"0", "1", "2"});
  layout.first_line_number = line_numbers[body_index];
  select_triplet_columns(layout, std::span(rows).subspan(body_index), probe.options);
  return layout;
}

TripletEvidence evaluate_triplet_evidence(const FileProbe& probe, const TripletLayout& layout) {
  if (layout.delimiter == ':') return TripletEvidence::kConclusive;
  if (layout.columns.size() < 3 || probe.options.has_row_names) return TripletEvidence::kNone;
  const std::array names{layout.get_column_name(0), layout.get_column_name(1), layout.get_column_name(2)};
  const bool has_key_names =
      (is_sample_key_name(names[0]) && is_feature_key_name(names[1])) ||
      (is_feature_key_name(names[0]) && is_sample_key_name(names[1])) ||
      (has_key_stem(names[0], {"row", "i"}) && has_key_stem(names[1], {"col", "column", "j"}));
  const auto is_label_name = [&](const std::string& name) {
    return is_label_column_name(name) || (!name.empty() && (name == to_lower_case(probe.options.labels) ||
                                                            name == to_lower_case(probe.options.batch_key)));
  };
  if ((layout.columns.size() > 3 && !has_key_names) || std::ranges::any_of(names, is_label_name))
    return TripletEvidence::kNone;

  // A file that is sorted by one key is sampled until that key has several values.
  constexpr Index kMinSampledCount = 1 << 12;
  constexpr Index kMaxSampledCount = 1 << 18;
  std::array<KeyStatistics, 2> keys;
  std::set<std::pair<std::string, std::string>> distinct_pairs;
  Index row_count = 0;
  Index numeric_count = 0;
  bool is_truncated = false;
  const Index last_column = std::ranges::max(std::span(layout.columns).first(3));
  TextReader text_reader(probe.text);
  while (const std::optional<std::string_view> line = text_reader.read_next_line()) {
    const TripletCells cells = layout.split_line(*line);
    if (text_reader.get_line_number() < layout.first_line_number || std::ssize(cells) <= last_column)
      continue;
    keys[0].add_key(cells[layout.columns[0]]);
    keys[1].add_key(cells[layout.columns[1]]);
    distinct_pairs.emplace(cells[layout.columns[0]], cells[layout.columns[1]]);
    numeric_count += is_numeric_cell(cells[layout.columns[2]]) ? 1 : 0;
    ++row_count;
    const bool has_enough_keys = std::min(keys[0].count_keys(), keys[1].count_keys()) > 2 ||
                                 row_count > 2 * std::ssize(distinct_pairs);
    is_truncated = row_count >= (has_enough_keys ? kMinSampledCount : kMaxSampledCount);
    if (is_truncated) break;
  }
  const auto pair_count = static_cast<double>(distinct_pairs.size());
  const double min_key_count = std::min(keys[0].count_keys(), keys[1].count_keys());
  const double max_key_count = std::max(keys[0].count_keys(), keys[1].count_keys());
  if (2 * numeric_count < row_count || keys[0].has_substitutions() || keys[1].has_substitutions())
    return TripletEvidence::kNone;
  // A line is not a sample if the sample key repeats, whatever the other statistics are.
  const bool has_repeated_sample =
      has_key_names && layout.columns.size() == 3 &&
      std::ssize(keys[is_feature_key_name(names[0]) ? 1 : 0].distinct_keys) < row_count;
  const TripletEvidence min_evidence =
      has_repeated_sample ? TripletEvidence::kAmbiguous : TripletEvidence::kNone;
  if (min_key_count < 2 || pair_count < 0.9 * static_cast<double>(row_count)) return min_evidence;

  const bool is_all_numeric = keys[0].is_numeric && keys[1].is_numeric;
  if ((has_key_names && (max_key_count < pair_count || (is_truncated && layout.columns.size() == 3))) ||
      (layout.has_timestamps && keys[0].is_integer == keys[0].is_numeric &&
       keys[1].is_integer == keys[1].is_numeric && max_key_count < pair_count))
    return is_all_numeric || !has_key_names ? TripletEvidence::kAmbiguous : TripletEvidence::kConclusive;
  if (max_key_count > 0.9 * pair_count) return min_evidence;
  if (!keys[0].is_numeric && !keys[1].is_numeric) return TripletEvidence::kConclusive;

  // Numbers are keys only if no pair repeats, although chance or the sort order would make some repeat.
  constexpr Index kMinRowCount = 8;
  constexpr double kMinExpectedRepeatCount = 6;
  if (row_count < kMinRowCount || row_count != std::ssize(distinct_pairs)) return TripletEvidence::kNone;
  const double grid_size = min_key_count * max_key_count;
  if (pair_count >= 0.9 * (grid_size - (is_truncated ? max_key_count : 0)))
    return is_all_numeric ? TripletEvidence::kAmbiguous : TripletEvidence::kConclusive;
  const bool has_integer_keys =
      std::ranges::all_of(keys, [](const KeyStatistics& key) { return key.is_integer || !key.is_numeric; });
  return has_integer_keys && (keys[0].is_sorted || keys[1].is_sorted ||
                              pair_count * pair_count / (2 * grid_size) > kMinExpectedRepeatCount)
             ? TripletEvidence::kAmbiguous
             : TripletEvidence::kNone;
}

}  // namespace ispnmf::io
