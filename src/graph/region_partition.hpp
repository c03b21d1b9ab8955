#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace ispnmf::graph {

/// Divides a sequence of regions of the sample space among processes, in contiguous shares of equal work. The
/// samples of a region on a boundary are divided by a hash of their indices.
class RegionPartition {
 public:
  /// `region_weights` is the work of each region, and is the same on all processes.
  RegionPartition(const std::vector<double>& region_weights, int process_count)
      : process_count_(process_count), boundaries_(region_weights.size() + 1) {
    std::partial_sum(region_weights.begin(), region_weights.end(), boundaries_.begin() + 1);
    const double scale = process_count / std::max(boundaries_.back(), 1.0);
    for (double& boundary : boundaries_) boundary *= scale;
  }

  int find_owner(Index region_index, Index sample_id) const {
    // Multiples of the golden ratio are evenly spread over [0, 1).
    const double fraction =
        static_cast<double>(static_cast<std::uint64_t>(sample_id) * 0x9E3779B97F4A7C15 >> 11) * 0x1p-53;
    return convert_to_rank(std::lerp(boundaries_[region_index], boundaries_[region_index + 1], fraction));
  }

  /// Returns the regions that may have samples on `process_rank`.
  Range get_regions(int process_rank) const {
    const auto find_first = [&](auto boundaries, int min_rank) {
      return std::ranges::lower_bound(boundaries, min_rank, {},
                                      [&](double boundary) { return convert_to_rank(boundary); }) -
             boundaries.begin();
    };
    const Index first_index = find_first(std::span(boundaries_).subspan(1), process_rank);
    return {first_index,
            find_first(std::span(boundaries_).first(boundaries_.size() - 1), process_rank + 1) - first_index};
  }

 private:
  int convert_to_rank(double position) const {
    return std::min(static_cast<int>(position), process_count_ - 1);
  }

  int process_count_;
  std::vector<double> boundaries_;  // of the regions, in units of one process's share
};

}  // namespace ispnmf::graph
