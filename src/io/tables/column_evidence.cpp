#include "io/tables/column_evidence.hpp"

#include <set>

#include "io/tables/sequences.hpp"

namespace ispnmf::io {
namespace {

std::size_t count_distinct_numbers(std::span<const double> numbers) {
  return std::set(numbers.begin(), numbers.end()).size();
}

bool are_mostly_distinct(std::span<const double> numbers) {
  return 10 * count_distinct_numbers(numbers) >= 9 * numbers.size();
}

}  // namespace

ColumnMeaning assess_column_heading(const std::string& heading, std::span<const double> numbers,
                                    const ColumnContext& context) {
  using enum ColumnMeaning;
  const HeadingType type = classify_heading(heading);
  const auto select_if = [](bool condition, ColumnMeaning meaning) {
    return condition ? meaning : kMeasurement;
  };
  if (numbers.empty()) return select_if(type != HeadingType::kUnknown, kAnnotation);
  const bool is_integer = are_integers(numbers);
  const bool is_long_sample = numbers.size() >= kMinSequenceLength;
  const bool is_ordered = is_long_sample ? is_mostly_ascending(numbers) : std::ranges::is_sorted(numbers);
  const bool is_at_edge = context.is_leading || context.is_trailing;
  switch (type) {
    case HeadingType::kIdentifier:
    case HeadingType::kFeatureKey:
      if (to_lower_case(heading).ends_with("id")) return kKey;
      if (!is_integer) return select_if(context.is_leading && is_long_sample && is_ordered, kAmbiguous);
      if (context.is_leading) return are_mostly_distinct(numbers) || is_ordered ? kKey : kAmbiguous;
      return select_if(is_long_sample && (are_consecutive_integers(numbers) ||
                                          (context.is_trailing && are_mostly_distinct(numbers))),
                       kAmbiguous);
    case HeadingType::kCounter:
      return select_if(
          context.is_leading && is_integer && numbers.size() >= 3 && is_strictly_monotonic(numbers), kKey);
    case HeadingType::kGroup:
      if (context.is_leading && is_integer && (is_ordered || are_mostly_distinct(numbers))) return kKey;
      return select_if(is_at_edge && is_integer && is_long_sample, kAmbiguous);
    case HeadingType::kDate:
      return select_if(std::ranges::min(numbers) >= 1000 || (context.is_leading && is_ordered), kKey);
    case HeadingType::kCalendarField:
      return select_if(
          are_years(numbers) ||
              (is_integer && std::ranges::max(numbers) < 60 && (context.is_leading || context.has_dates)) ||
              (context.is_leading && is_ordered),
          kKey);
    case HeadingType::kTime:
      if (context.is_leading)
        return select_if(is_ordered || (context.has_dates && to_lower_case(heading) == "time"), kKey);
      return select_if(is_long_sample && is_evenly_spaced(numbers), kKey);
    case HeadingType::kCoordinate:
      return select_if(is_at_edge || context.has_coordinates, kAnnotation);
    case HeadingType::kColumnCount:
    case HeadingType::kChromosome:
      return select_if(is_integer, kAnnotation);
    case HeadingType::kSiteProperty:
      return select_if(context.has_coordinates && is_at_edge, kAnnotation);
    case HeadingType::kFeatureProperty:
      return select_if(context.are_rows_features || (context.has_interval && context.is_leading),
                       kAnnotation);
    case HeadingType::kSpectralAxis:
      if (context.are_rows_features) return kKey;
      return select_if(context.is_leading, kAmbiguous);
    case HeadingType::kPhysicalAxis:
      return select_if(context.is_leading && is_long_sample && is_evenly_spaced(numbers), kKey);
    case HeadingType::kDescription:
    case HeadingType::kTaxonomy:
      return select_if(context.are_rows_features, kAnnotation);
    default:
      return kMeasurement;
  }
}

ColumnMeaning assess_first_column(SampledRows rows, Index column, std::span<const Index> other_columns,
                                  bool has_header) {
  using enum ColumnMeaning;
  const std::vector<double> numbers = parse_column_numbers(rows, column);
  if (numbers.size() < kMinSequenceLength || numbers.size() < rows.size() || other_columns.empty())
    return kMeasurement;
  const std::vector<double> last_numbers = parse_column_numbers(rows, other_columns.back());
  if (is_evenly_spaced(numbers) && !is_evenly_spaced(last_numbers)) {
    const bool is_pandas_index = rows[0].cells[column] == "0" && !are_integers(last_numbers);
    return are_consecutive_integers(numbers) && (has_header || is_pandas_index) ? kKey : kAmbiguous;
  }
  // Identifiers, timestamps and unevenly spaced axes are on another scale than the measurements.
  const bool is_ordered = is_strictly_monotonic(numbers);
  if (!is_ordered && !(are_integers(numbers) && are_mostly_distinct(numbers))) return kMeasurement;
  double max_other_value = 0;
  for (const Index other_column : other_columns) {
    for (const double number : parse_column_numbers(rows, other_column))
      max_other_value = std::max(max_other_value, std::abs(number));
  }
  const auto [minimum, maximum] = std::ranges::minmax(numbers);
  const bool is_uneven_axis = is_ordered && !has_header && minimum > 10 * max_other_value;
  const bool is_identifier = are_integers(numbers) && are_mostly_distinct(numbers) && minimum >= 1000 &&
                             (has_header ? maximum < 2 * minimum && minimum > 100 * max_other_value
                                         : minimum > max_other_value && maximum > 100 * max_other_value);
  return is_uneven_axis || is_identifier ? kAmbiguous : kMeasurement;
}

ColumnMeaning assess_total_column(SampledRows rows, Index column, HeadingType heading_type,
                                  std::span<const Index> numeric_columns) {
  using enum ColumnMeaning;
  const bool is_named_total = heading_type == HeadingType::kTotal;
  const bool is_named_mean = heading_type == HeadingType::kStatistic;
  const auto other_count = static_cast<double>(numeric_columns.size() - 1);
  if (other_count < (is_named_total || is_named_mean ? 2 : 3)) return kMeasurement;
  bool is_aggregate = true;
  bool is_upper_bound = is_named_total;
  std::set<double> distinct_totals;
  for (const SampledRow& row : rows) {
    const std::optional<double> total = parse_sampled_number(row.get_cell(column));
    if (!total) continue;
    double sum = 0;
    double maximum = 0;
    for (const Index other_column : numeric_columns) {
      const double value =
          other_column == column ? 0 : parse_sampled_number(row.get_cell(other_column)).value_or(0);
      sum += value;
      maximum = std::max(maximum, value);
    }
    is_aggregate =
        is_aggregate && is_equal_after_rounding(total.value(), is_named_mean ? sum / other_count : sum);
    is_upper_bound = is_upper_bound && total.value() >= maximum;
    if (!is_aggregate && !is_upper_bound) return kMeasurement;
    // A column that dominates the sum equals it trivially.
    if (maximum < sum) distinct_totals.insert(total.value());
  }
  if (is_named_total || is_named_mean) return is_aggregate ? kAnnotation : kAmbiguous;
  return distinct_totals.size() >= 4 ? kAmbiguous : kMeasurement;
}

}  // namespace ispnmf::io
