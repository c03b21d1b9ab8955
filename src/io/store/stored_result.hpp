#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "core/dense.hpp"
#include "io/hdf5/hdf5.hpp"

namespace ispnmf::io {

/// Read access to a result or checkpoint from a single process, for exports and reports.
class StoredResult {
 public:
  explicit StoredResult(const std::filesystem::path& path);

  Index get_sample_count() const { return sample_count_; }
  Index get_feature_count() const { return feature_count_; }
  bool has_object(const std::string& name) const { return h5::has_object(file_, name); }
  h5::Handle open_object(const std::string& name) const { return h5::open_object(file_, name); }

  /// Reads the data set `name`. Returns an empty list if it does not exist.
  List read_list(const std::string& name) const {
    return has_object(name) ? h5::read_list(open_object(name)) : List();
  }

  /// Reads the data set `name`. Throws an Error if it exists and its length is not `expected_count`.
  List read_list(const std::string& name, Index expected_count) const;

  /// Reads the data set `name`. Throws an Error if it is not numeric or its length is not `expected_count`.
  std::vector<double> read_numbers(const std::string& name, std::optional<Index> expected_count = {}) const;

  /// Returns the attributes of the group or data set `name`, or an empty map if it does not exist.
  Attributes read_attributes(const std::string& name) const;

  /// Returns the column count of the matrix `name`, or 0 if it does not exist. Throws an Error if its row
  /// count is not `expected_row_count`.
  Index get_column_count(const std::string& name, Index expected_row_count) const;

  /// Returns the rows `row_indices` of the matrix `name`, transposed: one column per selected row.
  Matrix<double> read_selected_rows(const std::string& name, Index expected_row_count,
                                    std::span<const Index> row_indices) const;

  /// Return the stored names, or the zero-based indices as strings if the input had no names.
  std::vector<std::string> read_sample_names() const { return read_names("sample_names", sample_count_); }
  std::vector<std::string> read_feature_names() const { return read_names("feature_names", feature_count_); }

  /// Returns the names of the `component_count` columns of a factor: the stored ones, or component_0, ...
  std::vector<std::string> read_component_names(Index component_count) const;

  /// Calls consume_block(rows, values) on consecutive blocks of `row_range` of the matrix `name`.
  void for_each_row_block(const std::string& name, Range row_range,
                          const std::function<void(Range, const std::vector<double>&)>& consume_block) const;

  /// The optional per-sample data sets of a result, each with its column name in exported tables.
  static constexpr std::array<std::pair<const char*, const char*>, 5> kSampleColumns{
      {{"clusters", "cluster"},
       {"labels", "label"},
       {"batches", "batch"},
       {"predicted", "predicted"},
       {"outlier_score", "outlier_score"}}};

 private:
  std::vector<std::string> read_names(const std::string& name, Index expected_count) const;

  h5::Handle file_;
  Index sample_count_;
  Index feature_count_;
};

}  // namespace ispnmf::io
