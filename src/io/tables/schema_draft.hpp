#pragma once

#include <ranges>
#include <set>

#include "io/tables/headings.hpp"
#include "io/tables/table_layout.hpp"

/// The state and the steps of `detect_layout`, which calls them in order.
namespace ispnmf::io {

/// A schema that is being detected, with its evidence.
struct SchemaDraft {
  const InputOptions& options;
  Index column_count;
  TableLayout layout;
  std::vector<SampledRow> body = {};  ///< the sampled rows that are neither dropped nor annotations
  std::vector<bool> is_kept = {};     ///< per column
  std::vector<bool> is_dropped = {};
  std::vector<HeadingType> heading_types = {};
  std::set<Index> non_key_columns = {};  ///< annotations that cannot name the rows
  bool has_vocabulary = false;
  Index first_column = 0;  ///< the first column that is neither padding nor dropped

  bool is_plain_table() const { return layout.dialect.name.empty(); }
  bool is_numeric(Index column) const { return layout.roles[column] == ColumnRole::kNumber; }
  bool is_undecided(Index column) const { return is_numeric(column) && !is_kept[column]; }
  std::string get_heading(Index column) const { return layout.header.empty() ? "" : layout.header[column]; }
  bool has_heading_type(HeadingType type) const { return std::ranges::contains(heading_types, type); }
  bool are_samples_columns() const {
    return options.sample_axis.value_or(layout.sample_axis.value_or(Axis::kRows)) == Axis::kColumns;
  }

  std::vector<std::string> get_column_cells(Index column) const {
    return body | std::views::transform([&](const SampledRow& row) { return row.get_cell(column); }) |
           std::ranges::to<std::vector>();
  }

  bool has_mostly_distinct_cells(Index column) const {
    return 4 * (get_column_cells(column) | std::ranges::to<std::set>()).size() >= 3 * body.size();
  }
};

/// Sets `draft.layout.sample_axis` if the format or the names declare it.
void detect_orientation(SchemaDraft& draft);

/// Removes the identifiers, axes, annotations and totals from the values of a plain table, and selects the
/// columns that name its rows. Throws an Error for an ambiguous column.
void detect_non_value_columns(SchemaDraft& draft);

}  // namespace ispnmf::io
