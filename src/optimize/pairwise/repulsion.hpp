#pragma once

#include "core/random.hpp"
#include "optimize/pairwise/point_block.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::optimize {

/// Sets column i of `repulsion` to sum_j w_ij^2 (y_i - y_j) over all n samples, and returns this process's
/// terms of Z = sum_{i != j} w_ij, where w_ij = 1 / (1 + |y_i - y_j|^2). If `kernel_sums` is not null, it
/// receives sum_j w_ij^2. Costs 6 r flops per unordered pair. Collective.
template <class T>
double compute_exact_repulsion(const parallel::Communicator& comm,
                               const parallel::Partition& sample_partition, PointBlock<T>& local_points,
                               MirroredMatrix<T>& repulsion, Vector<T>* kernel_sums = nullptr);

/// A random partition of the samples into groups, which depends only on the seed and the draw index.
class RandomGroups {
 public:
  RandomGroups(Index sample_count, Index group_size, std::uint64_t seed, Index draw_index);

  Index get_group_count() const { return group_count_; }
  std::vector<std::int32_t> assign_groups(Range sample_range) const;
  std::vector<std::int32_t> assign_groups(std::span<const std::int32_t> sample_ids) const;

 private:
  std::vector<std::int32_t> draw_groups(std::ranges::random_access_range auto sample_ids) const;

  Random rng_;
  Index group_count_;
  Index draw_index_;
};

/// Sums over the ordered pairs that one process has computed.
struct PairSums {
  double kernel_sum = 0;
  double pair_count = 0;
};

/// Computes the repulsion from the pairs within each group, in O(n) time. One exchange gathers each group on
/// a process, and a second returns the forces. Collective.
template <class T>
PairSums compute_group_repulsion(const parallel::Communicator& comm,
                                 const parallel::Partition& sample_partition, const RandomGroups& groups,
                                 const PointBlock<T>& local_points, MirroredMatrix<T>& repulsion);

}  // namespace ispnmf::optimize
