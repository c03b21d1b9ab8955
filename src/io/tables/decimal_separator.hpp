#pragma once

#include "io/tables/cells.hpp"
#include "io/tables/table_layout.hpp"

namespace ispnmf::io {

/// Detects the decimal separator, '.' or ',', from the first unambiguous number.
class DecimalSeparatorDetector {
 public:
  DecimalSeparatorDetector(const TableLayout& layout, std::optional<char> declared_separator)
      : layout_(layout), separator_(declared_separator.value_or(0)), column_states_(layout.roles.size()) {}

  void inspect_row(const RowReader& row_reader) {
    if (separator_ == 0) inspect_cells(row_reader);
  }

  /// Throws an Error if all separators in the inspected rows may be thousands separators.
  char get_separator() const;

 private:
  struct ColumnState {
    bool has_integer = false;  ///< a non-zero one
    bool has_grouped_number = false;
  };

  void inspect_cells(const RowReader& row_reader);
  bool has_mixed_column() const;

  const TableLayout& layout_;
  char separator_;
  std::vector<ColumnState> column_states_;
  Index inspected_row_count_ = 0;
  Index grouped_row_count_ = 0;  ///< the rows after the first ambiguous number
  char ambiguous_separator_ = 0;
  std::string ambiguity_message_;
};

/// Returns the value of a number such as 1,234.5, with the other separator between groups of three digits.
std::optional<double> try_parse_grouped_number(std::string_view cell, char decimal_separator);

}  // namespace ispnmf::io
