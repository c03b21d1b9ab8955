#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace ispnmf {

/// Returns the indices 0, 1, ..., `count` - 1.
inline std::vector<Index> make_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Returns the indices of `values`, stably sorted by descending value. `values` must not contain NaN.
std::vector<Index> sort_indices_descending(const auto& values) {
  std::vector<Index> indices = make_indices(std::ssize(values));
  std::ranges::stable_sort(indices, std::greater(), [&](Index index) { return values[index]; });
  return indices;
}

/// The indices of a list, stably sorted by their keys in [0, group_count) with a counting sort.
class Grouping {
 public:
  template <class Keys>
  Grouping(const Keys& keys, Index group_count)
      : group_offsets_(group_count + 1), sorted_indices_(std::size(keys)) {
    for (const auto key : keys) ++group_offsets_[key + 1];
    std::partial_sum(group_offsets_.begin(), group_offsets_.end(), group_offsets_.begin());
    std::vector<Index> next_offsets = group_offsets_;
    Index index = 0;
    for (const auto key : keys) sorted_indices_[next_offsets[key]++] = index++;
  }

  std::span<const Index> get_sorted_indices() const { return sorted_indices_; }

  /// Returns the offset of each group in the sorted indices, and their count.
  std::span<const Index> get_group_offsets() const { return group_offsets_; }

  /// Returns the indices whose keys are in `key_range`.
  std::span<const Index> operator[](Range key_range) const {
    return get_sorted_indices().subspan(group_offsets_[key_range.first],
                                        group_offsets_[key_range.end()] - group_offsets_[key_range.first]);
  }
  std::span<const Index> operator[](Index group) const { return (*this)[Range{group, 1}]; }

 private:
  std::vector<Index> group_offsets_;
  std::vector<Index> sorted_indices_;
};

}  // namespace ispnmf
