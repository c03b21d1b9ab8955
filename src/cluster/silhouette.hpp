#pragma once

#include <cstdint>
#include <vector>

#include "core/dense.hpp"

namespace ispnmf::cluster {

/// The sizes and mean distances of a small number of groups, which approximate the full point set.
struct GroupSummary {
  Matrix<float> distances;  ///< mean distance between two groups; on the diagonal, within one group
  Vector<double> sizes;
};

/// Rousseeuw's silhouette: the mean over all points of (b - a) / max(a, b), where a is the mean distance from
/// a point to the other points of its cluster, and b is its mean distance to the nearest other cluster. A
/// singleton cluster contributes 0.
class Silhouette {
 public:
  /// `clusters` contains the 0-based cluster index of each group. Costs O(group_count^2).
  Silhouette(const GroupSummary& groups, std::vector<std::int32_t> clusters);

  /// Returns the silhouette, or NaN if there are fewer than two clusters. Costs O(group_count x
  /// cluster_count).
  double compute_score() const;

  /// Merges the cluster of `merged_group_index` into the cluster of `retained_group_index`.
  void merge_clusters(Index retained_group_index, Index merged_group_index);

 private:
  const GroupSummary& groups_;
  std::vector<std::int32_t> clusters_;
  Matrix<double> distance_sums_;  // groups x clusters: sum of distances from a point to the cluster
  Vector<double> cluster_sizes_;
};

}  // namespace ispnmf::cluster
