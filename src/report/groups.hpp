#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/lists.hpp"

namespace ispnmf::report {

/// A partition of the samples by cluster or by class. The groups are sorted by label.
struct Groups {
  Groups() = default;

  /// Retains only the 500 largest groups, which bounds the cost of matching two partitions.
  explicit Groups(const List& labels);

  Index get_group_count() const { return std::ssize(names); }

  Index distinct_count = 0;  ///< the group count, including discarded groups
  std::vector<std::string> names;
  std::vector<double> sizes;
  std::vector<Index> colour_indices;
  std::vector<std::int32_t> group_indices;  ///< per sample; -1 if the label is unknown or discarded
};

/// Returns the indices of the `max_count` largest `values`, in descending order of value, with NaN last.
std::vector<Index> find_largest_indices(const std::vector<double>& values, Index max_count);

}  // namespace ispnmf::report
