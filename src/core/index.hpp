#pragma once

#include <cstddef>

namespace ispnmf {

/// The signed 64-bit type of counts and indices. It is the same type as Eigen::Index.
using Index = std::ptrdiff_t;

constexpr Index ceil_div(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The half-open index range [first, first + count).
struct Range {
  Index first = 0;
  Index count = 0;

  constexpr Index end() const { return first + count; }

  /// Returns subrange `partition_index` of `partition_count` contiguous subranges whose sizes differ by at
  /// most one.
  constexpr Range get_partition(Index partition_index, Index partition_count) const {
    const Index offset = count * partition_index / partition_count;
    return {first + offset, count * (partition_index + 1) / partition_count - offset};
  }

  /// Returns the subrange of at most `max_count` indices that begins at `start_index`.
  constexpr Range get_subrange(Index start_index, Index max_count) const {
    return {start_index, end() - start_index < max_count ? end() - start_index : max_count};
  }
};

}  // namespace ispnmf
