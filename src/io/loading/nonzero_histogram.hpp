#pragma once

#include <bit>
#include <vector>

#include "matrix/column_block.hpp"

namespace ispnmf::io {

/// The cumulative nonzero counts of a sparse matrix over at most 65,536 equal-sized buckets of samples.
struct NonzeroHistogram {
  explicit NonzeroHistogram(Index total_sample_count)
      : sample_count(total_sample_count),
        bucket_shift(std::bit_width(static_cast<std::size_t>(sample_count - 1) >> 16U)),
        cumulative_counts(compute_bucket_index(sample_count) + 1) {}

  /// Returns the index of the first bucket that starts at or after `sample_index`.
  Index compute_bucket_index(Index sample_index) const {
    return ceil_div(sample_index, Index{1} << bucket_shift);
  }

  /// Returns the nonzero count of `range`, which must be aligned to bucket boundaries.
  Index count_nonzeros(Range range) const {
    return cumulative_counts[compute_bucket_index(range.end())] -
           cumulative_counts[compute_bucket_index(range.first)];
  }

  /// Returns partition `partition_index` of `partition_count` of the bucket-aligned `range`, balanced by
  /// nonzero count.
  Range compute_partition(Range range, Index partition_index, Index partition_count) const {
    const Index first_bucket_index = compute_bucket_index(range.first);
    const auto compute_cumulative_weight = [&](Index j) {
      return cumulative_counts[first_bucket_index + j] - cumulative_counts[first_bucket_index] +
             (j << bucket_shift) - j;
    };
    const auto compute_boundary = [&](Index boundary_index) {
      const Index bucket_index =
          matrix::find_partition_boundary(compute_bucket_index(range.end()) - first_bucket_index,
                                          compute_cumulative_weight, boundary_index, partition_count);
      return std::min((first_bucket_index + bucket_index) << bucket_shift, sample_count);
    };
    return {compute_boundary(partition_index),
            compute_boundary(partition_index + 1) - compute_boundary(partition_index)};
  }

  Index sample_count;
  int bucket_shift;                      ///< log2 of the sample count per bucket
  std::vector<Index> cumulative_counts;  ///< the nonzero count before each bucket, then the total
};

}  // namespace ispnmf::io
