#include <array>
#include <format>

#include "io/loading/labels.hpp"
#include "io/tables/schema_draft.hpp"
#include "io/tables/sequences.hpp"

namespace ispnmf::io {
namespace {

bool is_feature_key_column(const SchemaDraft& draft, Index column) {
  constexpr Index kMaxKeyColumnCount = 3;
  const bool is_first = column == draft.first_column;
  const bool is_near_start = column < draft.first_column + kMaxKeyColumnCount;
  const auto parse_numbers = [&] { return parse_column_numbers(draft.body, column); };
  switch (draft.heading_types[column]) {
    case HeadingType::kFeatureKey:
      if (draft.is_numeric(column) && !is_mostly_strings(draft.body, column) &&
          !are_integers(parse_numbers()))
        return false;
      return is_first ||
             ((is_near_start || column + 1 == draft.column_count) &&
              draft.has_mostly_distinct_cells(column) &&
              (!draft.is_numeric(column) || to_lower_case(draft.get_heading(column)).ends_with("id")));
    case HeadingType::kTaxonomy:
      return !draft.is_numeric(column) &&
             std::ranges::any_of(draft.get_column_cells(column),
                                 [](const std::string& cell) { return cell.contains(';'); });
    case HeadingType::kChromosome:
      return is_near_start && draft.has_heading_type(HeadingType::kFeatureProperty);
    case HeadingType::kSpectralAxis:
      // Above row names, the heading describes the header row instead.
      if (is_mostly_strings(draft.body, column)) return false;
      // A peak list is not sorted by m/z, but has a retention time.
      return (draft.body.size() >= 2 && is_strictly_monotonic(parse_numbers()) &&
              (is_near_start || draft.body.size() >= kMinSequenceLength)) ||
             (is_near_start && to_lower_case(draft.get_heading(column)).contains('z') &&
              draft.has_mostly_distinct_cells(column));
    case HeadingType::kPhysicalAxis:
      return is_first && draft.is_numeric(column) && draft.body.size() >= kMinSequenceLength &&
             is_evenly_spaced(parse_numbers());
    default:
      return false;
  }
}

/// Returns the reason why the rows are features, or "" if there is none.
std::string find_feature_row_evidence(const SchemaDraft& draft) {
  if (!draft.layout.labels_row.empty())
    return std::format("the row {} labels them", format_excerpt(draft.layout.labels_row));
  const std::vector<std::string> row_names = draft.get_column_cells(draft.first_column);
  const std::string first_heading = to_lower_case(draft.get_heading(draft.first_column));
  const auto column_names = std::span(draft.layout.header) | std::views::take(100);
  const bool has_sample_heading =
      std::ranges::any_of(std::array{"sample", "cell", "patient", "subject", "barcode"},
                          [&](const char* prefix) { return first_heading.starts_with(prefix); });
  if (draft.layout.labels_column >= 0 || draft.layout.batch_column >= 0 ||
      is_label_column_name(first_heading))
    return "";
  if (are_sample_names(row_names) || !identify_feature_names(column_names).empty()) return "";
  if (const std::string type_name = identify_feature_names(row_names); !type_name.empty())
    return "the rows are named as " + type_name;
  if (are_sample_names(column_names)) return "the columns are named as samples";
  if (has_sample_heading || std::ranges::any_of(draft.layout.header, is_label_column_name)) return "";
  // A strand or a region may precede the mutation type, as part of one name.
  if (const Index column = draft.first_column + 1;
      column < draft.column_count && !draft.is_numeric(draft.first_column) &&
      !draft.has_mostly_distinct_cells(draft.first_column) &&
      identify_feature_names(draft.get_column_cells(column)) == kMutationTypes)
    return std::format("the rows are named as {}", kMutationTypes);
  for (Index column = draft.first_column; column < draft.column_count; ++column) {
    if (is_feature_key_column(draft, column))
      return draft.layout.format_column_name(column) + " describes features";
  }
  return "";
}

}  // namespace

void detect_orientation(SchemaDraft& draft) {
  draft.layout.orientation_reason = draft.is_plain_table() ? find_feature_row_evidence(draft)
                                                           : "the format is " + draft.layout.dialect.name;
  if (!draft.layout.orientation_reason.empty()) draft.layout.sample_axis = draft.layout.dialect.sample_axis;
}

}  // namespace ispnmf::io
