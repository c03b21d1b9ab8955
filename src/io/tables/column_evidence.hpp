#pragma once

#include "io/tables/headings.hpp"
#include "io/tables/table_sample.hpp"

/// The evidence, in its heading and its sampled values, that a numeric column is not a measurement.
namespace ispnmf::io {

enum class ColumnMeaning {
  kMeasurement,
  kKey,         ///< an identifier or an axis, which can name the rows
  kAnnotation,  ///< neither a measurement nor a name
  kAmbiguous,
};

/// What the rest of the table implies for one column.
struct ColumnContext {
  bool is_leading = false;   ///< no measurement column precedes it
  bool is_trailing = false;  ///< no measurement column follows it
  bool are_rows_features = false;
  bool has_dates = false;
  bool has_coordinates = false;
  bool has_interval = false;  ///< the table has both a start and an end column
};

ColumnMeaning assess_column_heading(const std::string& heading, std::span<const double> numbers,
                                    const ColumnContext& context);

/// Assesses the first column by its values alone. `other_columns` are the other numeric columns.
ColumnMeaning assess_first_column(SampledRows rows, Index column, std::span<const Index> other_columns,
                                  bool has_header);

/// Assesses whether `column` is the sum or the mean of the other `numeric_columns`.
ColumnMeaning assess_total_column(SampledRows rows, Index column, HeadingType heading_type,
                                  std::span<const Index> numeric_columns);

}  // namespace ispnmf::io
