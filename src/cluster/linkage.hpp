#pragma once

#include "cluster/silhouette.hpp"

namespace ispnmf::cluster {

/// The dendrogram of average linkage, which repeatedly merges the two clusters with the minimum mean pairwise
/// distance. Unlike k-means, it is not biased towards clusters of equal size.
class LinkageTree {
 public:
  /// Builds the tree by the nearest-neighbour chain algorithm, in O(group_count^2) time and memory.
  explicit LinkageTree(const GroupSummary& groups);

  /// Returns the 0-based cluster index of each group. The number of clusters is min(cluster_count, group
  /// count).
  std::vector<std::int32_t> cut_tree(Index cluster_count) const;

  /// Returns the cluster count up to `max_cluster_count` that maximizes the penalized silhouette, or 1 if no
  /// cut has a positive score.
  Index select_cluster_count(Index max_cluster_count) const;

  /// Returns the number of clusters that remain when only those nearer than `max_distance` are merged.
  Index count_clusters(float max_distance) const;

 private:
  struct Merge {
    float height;
    Index retained_group_index;  ///< the representative group of the cluster that remains
    Index merged_group_index;
  };

  const GroupSummary& groups_;
  std::vector<Merge> merges_;  // in ascending order of height
};

/// Returns the number of communities in the graph of the points' nearest neighbours. Starting from `groups`,
/// it merges the pair with the most edges relative to their degrees (Bonald and others, 2018), while that
/// increases the modularity at `resolution`. A higher `resolution` gives more communities.
Index count_communities(const GroupSummary& groups, double resolution);

}  // namespace ispnmf::cluster
