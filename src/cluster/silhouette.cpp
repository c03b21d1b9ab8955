#include "cluster/silhouette.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ispnmf::cluster {

Silhouette::Silhouette(const GroupSummary& groups, std::vector<std::int32_t> clusters)
    : groups_(groups),
      clusters_(std::move(clusters)),
      distance_sums_(Matrix<double>::Zero(std::ssize(clusters_), std::ranges::max(clusters_) + 1)),
      cluster_sizes_(Vector<double>::Zero(distance_sums_.cols())) {
  for (Index g = 0; g < distance_sums_.rows(); ++g) {
    distance_sums_.col(clusters_[g]) += groups.sizes[g] * groups.distances.col(g).cast<double>();
    distance_sums_(g, clusters_[g]) -=
        groups.distances(g, g);  // excludes the distance from a point to itself
    cluster_sizes_[clusters_[g]] += groups.sizes[g];
  }
}

double Silhouette::compute_score() const {
  if ((cluster_sizes_.array() > 0).count() < 2) return std::nan("");
  Vector<double> inter_cluster_distances = Vector<double>::Constant(distance_sums_.rows(), HUGE_VAL);
  for (Index c = 0; c < distance_sums_.cols(); ++c) {
    for (Index g = 0; cluster_sizes_[c] > 0 && g < distance_sums_.rows(); ++g) {
      if (clusters_[g] != c)
        inter_cluster_distances[g] =
            std::min(inter_cluster_distances[g], distance_sums_(g, c) / cluster_sizes_[c]);
    }
  }
  double sum = 0;
  for (Index g = 0; g < distance_sums_.rows(); ++g) {
    const double other_member_count = cluster_sizes_[clusters_[g]] - 1;
    if (other_member_count == 0) continue;
    const double intra_cluster_distance = distance_sums_(g, clusters_[g]) / other_member_count;
    const double max_distance = std::max(intra_cluster_distance, inter_cluster_distances[g]);
    if (max_distance > 0)
      sum += groups_.sizes[g] * (inter_cluster_distances[g] - intra_cluster_distance) / max_distance;
  }
  return sum / cluster_sizes_.sum();
}

void Silhouette::merge_clusters(Index retained_group_index, Index merged_group_index) {
  const std::int32_t retained_cluster_index = clusters_[retained_group_index];
  const std::int32_t merged_cluster_index = clusters_[merged_group_index];
  distance_sums_.col(retained_cluster_index) += distance_sums_.col(merged_cluster_index);
  cluster_sizes_[retained_cluster_index] += std::exchange(cluster_sizes_[merged_cluster_index], 0);
  std::ranges::replace(clusters_, merged_cluster_index, retained_cluster_index);
}

}  // namespace ispnmf::cluster
