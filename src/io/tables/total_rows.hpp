#pragma once

#include "io/tables/table_layout.hpp"

namespace ispnmf::io {

/// Tests whether the first or the last record is the sum of the others, in the first numeric columns.
class TotalRowDetector {
 public:
  TotalRowDetector(const TableLayout& layout, std::optional<char> declared_separator);

  /// Call for each record in order. Stores prefixes, which rule out most totals without a second pass.
  void inspect_record(std::string_view record) {
    last_prefix_.assign(record.substr(0, kPrefixLength));
    if (first_prefixes_.size() < kPrefixCount) first_prefixes_.push_back(last_prefix_);
  }

  /// Returns false if `record_index` is certainly not a total, or is neither a first record nor the last.
  bool can_be_total(Index record_index, const std::vector<bool>& is_excluded) const;

  /// Reads the table again, and returns whether `record_index` is the sum of the records not in
  /// `is_excluded`.
  bool is_total(TextReader& text_reader, Index record_index, const std::vector<bool>& is_excluded) const;

 private:
  static constexpr std::size_t kPrefixLength = 200;
  static constexpr std::size_t kPrefixCount = 256;

  std::vector<double> parse_values(std::string_view record, bool is_prefix) const;

  const TableLayout& layout_;
  std::optional<char> declared_separator_;
  std::vector<Index> columns_;
  std::vector<std::string> first_prefixes_;
  std::string last_prefix_;
};

}  // namespace ispnmf::io
