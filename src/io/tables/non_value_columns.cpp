#include <format>

#include "io/loading/labels.hpp"
#include "io/tables/column_evidence.hpp"
#include "io/tables/schema_draft.hpp"
#include "io/tables/selection.hpp"
#include "io/tables/sequences.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

[[noreturn]] void throw_column_question(const SchemaDraft& draft, Index column,
                                        std::string_view alternative) {
  throw Error(std::format(
      "{} is ambiguous: it may be {} or data; {}", draft.layout.format_column_name(column), alternative,
      format_drop_or_keep_advice("columns", format_selection(draft.layout.header, column))));
}

/// Removes from the values the numeric columns whose heading and values show that they are not
/// measurements.
void detect_annotation_columns(SchemaDraft& draft) {
  constexpr Index kMaxNarrowColumnCount = 200;
  const auto has_heading = [&](std::string_view name) {
    return std::ranges::contains(draft.layout.header, name, to_lower_case);
  };
  ColumnContext context{
      .is_leading = true,
      .are_rows_features = draft.layout.sample_axis == Axis::kColumns || draft.are_samples_columns(),
      .has_dates =
          draft.has_heading_type(HeadingType::kDate) || (has_heading("year") && has_heading("month")),
      .has_coordinates =
          std::ranges::count(draft.heading_types, HeadingType::kCoordinate) >= (has_heading("long") ? 1 : 2),
      .has_interval = has_heading("start") && has_heading("end")};
  Index last_unnamed_column = draft.column_count - 1;
  while (last_unnamed_column >= 0 && (!draft.is_numeric(last_unnamed_column) ||
                                      draft.heading_types[last_unnamed_column] != HeadingType::kUnknown))
    --last_unnamed_column;
  Index numeric_count = std::ranges::count(draft.layout.roles, ColumnRole::kNumber);
  for (Index column = draft.first_column; column < draft.column_count && numeric_count > 1; ++column) {
    if (!draft.is_numeric(column)) continue;
    if (column == draft.first_column &&
        (draft.options.has_row_names == true || is_mostly_strings(draft.body, column)))
      continue;
    context.is_trailing = column > last_unnamed_column;
    // Among many features, such as genes, a heading like LAT is a coincidence.
    const bool is_among_features =
        draft.column_count > kMaxNarrowColumnCount && !context.is_leading && !context.is_trailing;
    const ColumnMeaning meaning =
        draft.heading_types[column] == HeadingType::kUnknown || draft.is_kept[column] || is_among_features
            ? ColumnMeaning::kMeasurement
            : assess_column_heading(draft.layout.header[column], parse_column_numbers(draft.body, column),
                                    context);
    if (meaning == ColumnMeaning::kAmbiguous)
      throw_column_question(draft, column,
                            draft.heading_types[column] == HeadingType::kGroup
                                ? "a grouping, which --labels or --batch-key can name,"
                                : "an identifier, an axis");
    if (meaning == ColumnMeaning::kMeasurement) {
      // An unnamed first column is an index.
      context.is_leading =
          context.is_leading && column == draft.first_column && draft.get_heading(column).empty();
      continue;
    }
    draft.layout.roles[column] = ColumnRole::kText;
    --numeric_count;
    if (meaning == ColumnMeaning::kAnnotation) draft.non_key_columns.insert(column);
  }
}

/// Removes from the values two leading columns x and y that scan a grid, as in a map of spectra or of plots.
void detect_grid_columns(SchemaDraft& draft) {
  constexpr std::size_t kMinValueColumnCount = 3;
  const std::vector<Index> columns = draft.layout.find_columns(ColumnRole::kNumber);
  if (columns.size() < 2 + kMinValueColumnCount || draft.body.size() < kMinSequenceLength) return;
  const auto coordinate_columns = std::span(columns).first(2);
  const std::string headings =
      to_lower_case(draft.get_heading(columns[0]) + " " + draft.get_heading(columns[1]));
  const auto is_slow_axis = [&](Index column) {
    const std::vector<double> numbers = parse_column_numbers(draft.body, column);
    return (std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater())) &&
           !draft.has_mostly_distinct_cells(column);
  };
  if ((headings != "x y" && headings != "y x") || std::ranges::none_of(coordinate_columns, is_slow_axis))
    return;
  for (const Index column : coordinate_columns) {
    if (draft.is_kept[column]) continue;
    draft.layout.roles[column] = ColumnRole::kText;
    draft.non_key_columns.insert(column);
  }
}

/// Throws an Error if the only values are identifiers, as in a list of user and item pairs.
void reject_identifier_values(const SchemaDraft& draft) {
  const std::vector<Index> columns = draft.layout.find_columns(ColumnRole::kNumber);
  if (columns.size() != 1 || draft.is_kept[columns[0]] ||
      draft.heading_types[columns[0]] != HeadingType::kIdentifier ||
      !to_lower_case(draft.get_heading(columns[0])).ends_with("id"))
    return;
  throw Error(std::format(
      "{} is an identifier, and no other column has values; add a column of values to read pairs as "
      "triplets, or pass --keep-columns {}",
      draft.layout.format_column_name(columns[0]), format_selection(draft.layout.header, columns[0])));
}

bool is_first_column_a_key(const SchemaDraft& draft) {
  const Index column = draft.first_column;
  if (draft.options.has_row_names) return draft.options.has_row_names.value();
  if (draft.is_kept[column] || is_label_column_name(draft.get_heading(column)) ||
      draft.non_key_columns.contains(column))
    return false;
  if (is_mostly_strings(draft.body, column)) return true;
  if (!draft.is_numeric(column))
    return draft.layout.roles[column] == ColumnRole::kText && column != draft.layout.labels_column;
  std::vector<Index> other_columns = draft.layout.find_columns(ColumnRole::kNumber);
  std::erase(other_columns, column);
  if (!draft.layout.header.empty() && draft.layout.header[column].empty()) return true;
  if (std::ranges::all_of(draft.body, &SampledRow::is_only_first_cell_quoted)) return !other_columns.empty();
  const ColumnMeaning meaning =
      assess_first_column(draft.body, column, other_columns, !draft.layout.header.empty());
  if (meaning == ColumnMeaning::kAmbiguous) {
    throw Error(
        std::format("{} is ambiguous: it may be a row index, an identifier, an axis or data; pass "
                    "--row-names yes or --row-names no",
                    draft.layout.format_column_name(column)));
  }
  return meaning == ColumnMeaning::kKey;
}

/// Collects the columns before the first values that can name the rows.
void detect_key_columns(SchemaDraft& draft) {
  std::vector<Index>& keys = draft.layout.key_columns;
  if (is_first_column_a_key(draft)) {
    keys.push_back(draft.first_column);
    draft.layout.roles[draft.first_column] = ColumnRole::kText;
  }
  for (Index column = draft.first_column + 1;
       column < draft.column_count && draft.options.has_row_names != false; ++column) {
    const HeadingType type = draft.heading_types[column];
    const bool is_named_key = type == HeadingType::kIdentifier || type == HeadingType::kFeatureKey ||
                              type == HeadingType::kSpectralAxis;
    if (draft.is_numeric(column) && !keys.empty()) break;
    if (draft.layout.roles[column] != ColumnRole::kText || draft.is_dropped[column] ||
        draft.non_key_columns.contains(column) || column == draft.layout.labels_column ||
        type == HeadingType::kDescription)
      continue;
    if (!keys.empty() || (is_named_key && draft.has_mostly_distinct_cells(column))) keys.push_back(column);
  }
  // An identifier is a better name than the unnamed index that pandas or R writes before it.
  if (keys.size() > 1 && !draft.options.has_row_names && draft.get_heading(keys[0]).empty() &&
      !is_mostly_strings(draft.body, keys[0]) && is_key_heading(draft.get_heading(keys[1])) &&
      draft.has_mostly_distinct_cells(keys[1]))
    keys.erase(keys.begin());
}

void detect_total_columns(SchemaDraft& draft) {
  constexpr Index kMaxCandidateCount = 8;
  std::vector<Index> numeric_columns = draft.layout.find_columns(ColumnRole::kNumber);
  const auto has_total_heading = [&](Index column) {
    return draft.heading_types[column] == HeadingType::kTotal ||
           draft.heading_types[column] == HeadingType::kStatistic;
  };
  std::vector<Index> candidates = numeric_columns | std::views::filter(has_total_heading) |
                                  std::views::take(kMaxCandidateCount) | std::ranges::to<std::vector>();
  std::erase_if(numeric_columns, has_total_heading);
  if (numeric_columns.empty()) return;
  candidates.insert(candidates.end(), {numeric_columns.front(), numeric_columns.back()});
  for (const Index column : candidates) {
    if (!draft.is_undecided(column)) continue;
    std::vector<Index> columns = numeric_columns;
    if (has_total_heading(column)) columns.push_back(column);
    const ColumnMeaning meaning =
        assess_total_column(draft.body, column, draft.heading_types[column], columns);
    if (meaning == ColumnMeaning::kAmbiguous)
      throw_column_question(draft, column, "a total of other columns");
    if (meaning == ColumnMeaning::kAnnotation) draft.layout.roles[column] = ColumnRole::kText;
  }
}

/// If the headings are an axis such as wavelengths, removes the few other columns, such as reference
/// analyses.
void detect_off_axis_columns(SchemaDraft& draft) {
  std::vector<double> positions;
  std::vector<Index> off_axis_columns;
  bool has_spectral_prefix = false;
  for (const auto& [column, heading] : std::views::enumerate(draft.layout.header)) {
    if (!draft.is_undecided(column)) continue;
    if (const std::optional<double> position = parse_axis_heading(heading)) {
      positions.push_back(position.value());
      has_spectral_prefix = heading.find_first_of("nNswW") == 0;
    } else {
      off_axis_columns.push_back(column);
    }
  }
  // An axis that starts at 0 or 1 is only a numbering of the columns, unless it is named, as in wl1.
  if (positions.size() < std::max(kMinSequenceLength, 3 * off_axis_columns.size()) ||
      !is_strictly_monotonic(positions) || (!has_spectral_prefix && (positions[0] == 0 || positions[0] == 1)))
    return;
  for (const Index column : off_axis_columns) draft.layout.roles[column] = ColumnRole::kText;
}

}  // namespace

void detect_non_value_columns(SchemaDraft& draft) {
  detect_annotation_columns(draft);
  detect_grid_columns(draft);
  detect_key_columns(draft);
  reject_identifier_values(draft);
  detect_total_columns(draft);
  detect_off_axis_columns(draft);
}

}  // namespace ispnmf::io
