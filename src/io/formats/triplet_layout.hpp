#pragma once

#include "io/formats/formats.hpp"

namespace ispnmf::io {

/// The layout of a table with one entry per line: a row key, a column key and a value.
struct TripletLayout {
  char delimiter = ',';  ///< ':' stands for the separator "::"
  Index first_line_number = 0;
  Index cell_count = 0;
  std::vector<std::string> header = {};  ///< empty without a header
  std::vector<Index> columns = {};       ///< excludes an index, timestamps, empty and dropped columns
  bool has_timestamps = false;
  bool has_ambiguous_header = false;  ///< the first line is 0, 1, 2, ..., as pandas names unnamed columns

  /// Returns the cells of `line`, or none if the line is empty.
  std::vector<std::string> split_line(std::string_view line) const;

  /// Returns the lower-case name of `columns[position]`, or an empty string without a header.
  std::string get_column_name(std::size_t position) const;
};

/// Detects the layout from the first lines. Returns nullopt if they do not have three or more columns.
std::optional<TripletLayout> detect_triplet_layout(const FileProbe& probe);

enum class TripletEvidence { kNone, kAmbiguous, kConclusive };

/// Returns whether the first two columns are the keys of a matrix rather than values or annotations.
TripletEvidence evaluate_triplet_evidence(const FileProbe& probe, const TripletLayout& layout);

/// Returns whether the lower-case `name` denotes samples, such as "userid" or "sample".
bool is_sample_key_name(std::string_view name);

/// Returns whether the lower-case `name` denotes features, such as "movieid" or "gene".
bool is_feature_key_name(std::string_view name);

}  // namespace ispnmf::io
