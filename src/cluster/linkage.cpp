#include "cluster/linkage.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/grouping.hpp"

namespace ispnmf::cluster {
namespace {

/// Returns the share of the edges between each pair of `groups`, in a symmetric graph of nearest neighbours.
/// The neighbour count grows with the point count, so that a point's neighbours always span many groups.
Matrix<double> estimate_edge_shares(const GroupSummary& groups) {
  const double point_count = groups.sizes.sum();
  const double neighbour_count = std::clamp(point_count / 6, 1.0, std::max(90.0, point_count / 50));
  Matrix<double> edge_counts = Matrix<double>::Zero(groups.sizes.size(), groups.sizes.size());
  for (Index g = 0; g < groups.sizes.size(); ++g) {
    double remaining_count = neighbour_count;
    for (const Index neighbour : sort_indices_descending(Vector<float>(-groups.distances.col(g)))) {
      if (remaining_count <= 0) break;
      edge_counts(neighbour, g) = groups.sizes[g] * std::min(remaining_count, groups.sizes[neighbour]);
      remaining_count -= groups.sizes[neighbour];
    }
  }
  return (edge_counts + edge_counts.transpose()) / (2 * edge_counts.sum());
}

}  // namespace

LinkageTree::LinkageTree(const GroupSummary& groups) : groups_(groups) {
  constexpr float kInactiveDistance = std::numeric_limits<float>::infinity();
  Matrix<float> distances = groups.distances;
  distances.diagonal().setConstant(kInactiveDistance);
  Vector<double> sizes = groups.sizes;
  Vector<float> inactive_penalties = Vector<float>::Zero(sizes.size());

  // Each cluster in `chain` is followed by its nearest neighbour, and reciprocal nearest neighbours are
  // merged. The merged cluster retains the lower index, so group 0 can always start a chain.
  std::vector<Index> chain;
  Vector<float> neighbour_distances;
  while (std::ssize(merges_) < sizes.size() - 1) {
    if (chain.empty()) chain.push_back(0);
    neighbour_distances = distances.col(chain.back()) + inactive_penalties;
    const float min_distance = neighbour_distances.minCoeff();
    if (chain.size() == 1 || neighbour_distances[chain.end()[-2]] > min_distance) {
      chain.push_back(std::find(neighbour_distances.begin(), neighbour_distances.end(), min_distance) -
                      neighbour_distances.begin());
      continue;
    }
    const Index retained_group_index = std::min(chain.back(), chain.end()[-2]);
    const Index merged_group_index = std::max(chain.back(), chain.end()[-2]);
    chain.resize(chain.size() - 2);
    merges_.push_back({min_distance, retained_group_index, merged_group_index});
    const auto merged_fraction = static_cast<float>(
        sizes[merged_group_index] / (sizes[retained_group_index] + sizes[merged_group_index]));
    // Clamp the weighted mean to the minimum of its two terms: a rounding error below it could create a cycle
    // in `chain`.
    neighbour_distances =
        ((1 - merged_fraction) * distances.col(retained_group_index) +
         merged_fraction * distances.col(merged_group_index))
            .cwiseMax(distances.col(retained_group_index).cwiseMin(distances.col(merged_group_index)));
    neighbour_distances[retained_group_index] = kInactiveDistance;
    neighbour_distances[merged_group_index] = 0;
    distances.col(retained_group_index) = neighbour_distances;
    distances.row(retained_group_index) = neighbour_distances;
    sizes[retained_group_index] += sizes[merged_group_index];
    inactive_penalties[merged_group_index] = kInactiveDistance;
  }
  std::ranges::stable_sort(merges_, {}, &Merge::height);
}

std::vector<std::int32_t> LinkageTree::cut_tree(Index cluster_count) const {
  std::vector<Index> parents = make_indices(groups_.sizes.size());
  for (Index m = 0; m < std::ssize(parents) - cluster_count; ++m)
    parents[merges_[m].merged_group_index] = merges_[m].retained_group_index;
  std::vector<std::int32_t> cluster_indices(parents.size());
  std::int32_t next_cluster_index = 0;
  for (Index g = 0; g < std::ssize(parents); ++g)
    cluster_indices[g] = parents[g] == g ? next_cluster_index++ : cluster_indices[parents[g]];
  return cluster_indices;
}

Index LinkageTree::select_cluster_count(Index max_cluster_count) const {
  // Penalizes log(cluster_count), because small spurious clusters bias the silhouette upwards as the count
  // increases.
  constexpr double kClusterCountPenalty = 0.03;
  const Index group_count = groups_.sizes.size();
  max_cluster_count = std::min(max_cluster_count, group_count);
  Silhouette silhouette(groups_, cut_tree(max_cluster_count));
  Index best_cluster_count = 1;
  double best_score = 0;
  for (Index cluster_count = max_cluster_count; cluster_count > 1; --cluster_count) {
    const double score = silhouette.compute_score() - kClusterCountPenalty * std::log(cluster_count);
    if (score > best_score) std::tie(best_cluster_count, best_score) = std::pair(cluster_count, score);
    silhouette.merge_clusters(merges_[group_count - cluster_count].retained_group_index,
                              merges_[group_count - cluster_count].merged_group_index);
  }
  return best_cluster_count;
}

Index LinkageTree::count_clusters(float max_distance) const {
  return 1 + std::ranges::count_if(merges_, [=](const Merge& merge) { return merge.height >= max_distance; });
}

Index count_communities(const GroupSummary& groups, double resolution) {
  const Matrix<double> edge_shares = estimate_edge_shares(groups);
  const Vector<double> degrees = edge_shares.rowwise().sum();
  // Weighted by the degrees, the mean of these ratios over two clusters is the ratio of the clusters.
  const GroupSummary graph{-edge_shares.cwiseQuotient(degrees * degrees.transpose()).cast<float>(), degrees};
  return LinkageTree(graph).count_clusters(static_cast<float>(-resolution));
}

}  // namespace ispnmf::cluster
