#include "cluster/clusterers.hpp"

#include <algorithm>
#include "cluster/cell_search.hpp"
#include "cluster/centres.hpp"
#include "cluster/kmeans.hpp"
#include "cluster/linkage.hpp"
#include "cluster/normalized_cut.hpp"
#include "core/grouping.hpp"
#include "core/random.hpp"
#include "graph/affinity.hpp"
#include "matrix/from_eigen.hpp"

namespace ispnmf::cluster {
namespace {

constexpr Index kMaxAutoClusterCount = 200;

/// The silhouette margin by which linkage must exceed k-means to be selected. If both find similar clusters,
/// their silhouettes differ by up to half of this margin, and the k-means boundaries are more accurate.
constexpr double kLinkageMargin = 0.025;

/// Statistics of the non-empty groups of a labelling.
template <class T>
struct GroupStatistics {
  Matrix<T> means;
  Vector<double> sizes;
  Vector<double> variances;                 // the mean squared distance from the mean
  std::vector<std::int32_t> group_indices;  // the group index of each local point
};

/// Returns the statistics of the groups in `labels`, renumbered in descending order of size. Collective.
template <class T>
GroupStatistics<T> compute_group_statistics(const parallel::Communicator& comm, const Matrix<T>& points,
                                            std::vector<std::int32_t> labels) {
  const Index dimension = points.rows();
  const Index label_count = 1 + comm.reduce_max(labels.empty() ? 0 : std::ranges::max(labels));
  Matrix<double> sums = Matrix<double>::Zero(dimension + 2, label_count);
  for (Index j = 0; j < points.cols(); ++j) {
    sums.col(labels[j]).head(dimension) += points.col(j).template cast<double>();
    sums(dimension, labels[j]) += 1;
    sums(dimension + 1, labels[j]) += points.col(j).template cast<double>().squaredNorm();
  }
  sums = comm.reduce_sum(std::move(sums));
  std::vector<Index> sorted_labels = sort_indices_descending(sums.row(dimension));
  std::erase_if(sorted_labels, [&](Index g) { return sums(dimension, g) == 0; });

  const Index group_count = std::ssize(sorted_labels);
  GroupStatistics<T> groups{Matrix<T>(dimension, group_count), Vector<double>(group_count),
                            Vector<double>(group_count), std::move(labels)};
  std::vector<std::int32_t> new_indices(label_count);
  for (std::int32_t g = 0; g < group_count; ++g) {
    new_indices[sorted_labels[g]] = g;
    groups.sizes[g] = sums(dimension, sorted_labels[g]);
    const Vector<double> mean = sums.col(sorted_labels[g]) / groups.sizes[g];
    groups.means.col(g) = mean.head(dimension).cast<T>();
    groups.variances[g] = std::max(0.0, mean[dimension + 1] - mean.head(dimension).squaredNorm());
  }
  for (std::int32_t& group_index : groups.group_indices) group_index = new_indices[group_index];
  return groups;
}

/// Returns the Voronoi cells of `landmark_count` points, selected by stratified sampling of the indices.
/// Collective.
template <class T>
GroupStatistics<T> build_landmark_cells(const parallel::Communicator& comm, const Matrix<T>& points,
                                        Index landmark_count, std::uint64_t seed) {
  const parallel::Partition partition = comm.gather_partition(points.cols());
  const Random rng(seed, RandomStreamId::kCellSample);
  Matrix<T> landmarks = Matrix<T>::Zero(points.rows(), std::min(landmark_count, partition.get_total_count()));
  for (Index c = 0; c < landmarks.cols(); ++c) {
    const Range stratum = Range{0, partition.get_total_count()}.get_partition(c, landmarks.cols());
    const Index selected_index = stratum.first + rng.draw_index(stratum.count, c);
    if (partition.find_owner(selected_index) == comm.get_rank())
      landmarks.col(c) = points.col(selected_index - partition.get_block(comm.get_rank()).first);
  }
  return compute_group_statistics(comm, points,
                                  Centres<T>(comm.reduce_sum(std::move(landmarks))).assign_labels(points));
}

/// Approximates the mean distance between the points of each pair of `cells` by their root mean square
/// distance.
template <class T>
GroupSummary summarize_cells(const GroupStatistics<T>& cells) {
  const Index cell_count = cells.sizes.size();
  GroupSummary summary{Matrix<float>(cell_count, cell_count), cells.sizes};
  const Vector<float> variances = cells.variances.template cast<float>();
  Centres<T>(cells.means)
      .compute_distances(cells.means, {0, cell_count}, [&](Index c, const auto& squared_distances) {
        summary.distances.col(c) =
            (squared_distances.template cast<float>().array() + variances.array() + variances[c]).sqrt();
      });
  summary.distances.triangularView<Eigen::StrictlyUpper>() = summary.distances.transpose();
  return summary;
}

/// Returns the cluster labels from a normalized cut of the neighbour graph of `points`.
template <class T>
std::vector<std::int32_t> cut_graph(const parallel::Communicator& comm, const Matrix<T>& points,
                                    const CutOptions& options, Observer& observer) {
  constexpr Index kNeighbourCount = 30;
  const matrix::DataMatrix<T> x(comm, matrix::copy_columns(points));
  graph::Neighbours<T> neighbours;
  CheckpointScope checkpoint_scope(observer, "clusters/graph");
  checkpoint_scope.register_partitioned("ids", neighbours.ids)
      .register_partitioned("distances", neighbours.squared_distances);
  const Index k = std::min(kNeighbourCount, x.get_sample_count() - 1);
  if (!checkpoint_scope.is_restored())
    neighbours = find_reference_neighbours(x, x, k, observer, "clusters/search");
  const Matrix<T> weights = graph::compute_conditional_probabilities(
      neighbours.squared_distances, std::max(1.0, static_cast<double>(k) / 3));
  return compute_normalized_cut(comm, x.get_sample_partition(), neighbours.ids, weights, options, observer)
      .clusters;
}

}  // namespace

template <class T>
Clustering<T> find_clusters(const parallel::Communicator& comm, const Matrix<T>& points, Index cluster_count,
                            Clusterer method, std::uint64_t seed, Observer& observer, double resolution) {
  if (method == Clusterer::kStrongest) return {find_strongest_components(points), {}, method};
  const auto make_clustering = [&](std::vector<std::int32_t> labels, Clusterer effective_method) {
    GroupStatistics<T> groups = compute_group_statistics(comm, points, std::move(labels));
    return Clustering<T>{std::move(groups.group_indices), std::move(groups.means), effective_method};
  };
  // Only the root process builds the linkage tree, because another CPU could resolve ties differently.
  GroupStatistics<T> cells;
  GroupSummary summary;
  std::vector<std::int32_t> cell_clusters;  // the cluster index of each cell
  if (cluster_count == kAutoClusters || method == Clusterer::kAuto || method == Clusterer::kLinkage) {
    cells = build_landmark_cells(
        comm, points, std::clamp<Index>(16 * cluster_count, 1024, 4 * kMaxLinkageClusterCount), seed);
    comm.run_on_root([&] {
      summary = summarize_cells(cells);
      const LinkageTree tree(summary);
      // If the cluster count far exceeds the dimension, the clusters are groups of near duplicates rather
      // than classes.
      const Index max_cluster_count =
          std::min({std::max<Index>(16, 3 * points.rows() / 2), static_cast<Index>(cells.sizes.sum() / 3),
                    kMaxAutoClusterCount});
      if (cluster_count == kAutoClusters && resolution > 0) {
        cluster_count =
            std::min(count_communities(summary, resolution), std::max<Index>(2, max_cluster_count));
      } else if (cluster_count == kAutoClusters) {
        cluster_count = tree.select_cluster_count(std::max<Index>(2, max_cluster_count));
      }
      cell_clusters = tree.cut_tree(cluster_count);
    });
    comm.broadcast_value(cluster_count);
    comm.broadcast_value(cell_clusters);
  }
  if (method == Clusterer::kNcut)
    return make_clustering(cut_graph(comm, points, {cluster_count, seed}, observer), method);

  if (method != Clusterer::kLinkage) {
    const Centres<T> centres(
        run_kmeans(comm, points, {.cluster_count = cluster_count, .seed = seed}, observer, "kmeans"));
    const bool is_linkage_better =
        method == Clusterer::kAuto && comm.is_root() &&
        Silhouette(summary, cell_clusters).compute_score() >
            Silhouette(summary, centres.assign_labels(cells.means)).compute_score() + kLinkageMargin;
    if (!comm.reduce_any(is_linkage_better))
      return make_clustering(centres.assign_labels(points), Clusterer::kKmeans);
  }
  for (std::int32_t& group_index : cells.group_indices) group_index = cell_clusters[group_index];
  return make_clustering(std::move(cells.group_indices), Clusterer::kLinkage);
}

template Clustering<float> find_clusters(const parallel::Communicator&, const Matrix<float>&, Index,
                                         Clusterer, std::uint64_t, Observer&, double);
template Clustering<double> find_clusters(const parallel::Communicator&, const Matrix<double>&, Index,
                                          Clusterer, std::uint64_t, Observer&, double);

}  // namespace ispnmf::cluster
