#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/index.hpp"

namespace ispnmf::parallel {

/// A partition of [0, total_count) into one contiguous block per process. A block may be empty.
class Partition {
 public:
  Partition() = default;

  explicit Partition(const std::vector<Index>& block_sizes) : block_offsets_(block_sizes.size() + 1) {
    std::partial_sum(block_sizes.begin(), block_sizes.end(), block_offsets_.begin() + 1);
  }

  static Partition make_even_partition(Index total_count, int process_count) {
    std::vector<Index> block_sizes(process_count);
    for (int p = 0; p < process_count; ++p)
      block_sizes[p] = Range{0, total_count}.get_partition(p, process_count).count;
    return Partition(block_sizes);
  }

  Index get_total_count() const { return block_offsets_.back(); }
  Range get_block(int process_rank) const {
    return {block_offsets_[process_rank], block_offsets_[process_rank + 1] - block_offsets_[process_rank]};
  }

  int find_owner(Index index) const {
    return static_cast<int>(std::upper_bound(block_offsets_.begin(), block_offsets_.end(), index) -
                            block_offsets_.begin()) -
           1;
  }

 private:
  std::vector<Index> block_offsets_{0};
};

}  // namespace ispnmf::parallel
