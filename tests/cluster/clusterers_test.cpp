#include "cluster/clusterers.hpp"

#include <complex>

#include "cluster/linkage.hpp"
#include "cluster/scores.hpp"
#include "core/random.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

cluster::GroupSummary summarize_singletons(const Matrix<double>& points) {
  cluster::GroupSummary summary{Matrix<float>(points.cols(), points.cols()),
                                Vector<double>::Ones(points.cols())};
  for (Index j = 0; j < points.cols(); ++j)
    summary.distances.col(j) = (points.colwise() - points.col(j)).colwise().norm().cast<float>();
  return summary;
}

/// Returns the mean distance over pairs of distinct points from clusters `a` and `b`, or NaN if there is no
/// such pair.
double compute_mean_distance(const cluster::GroupSummary& points, const std::vector<std::int32_t>& clusters,
                             int a, int b) {
  double sum = 0;
  double pair_count = 0;
  for (Index i = 0; i < std::ssize(clusters); ++i) {
    for (Index j = 0; j < std::ssize(clusters); ++j) {
      if (i == j || clusters[i] != a || clusters[j] != b) continue;
      sum += points.distances(i, j);
      pair_count += 1;
    }
  }
  return sum / pair_count;
}

TEST(Linkage, MergesClustersWithMinimumMeanDistance) {
  constexpr int kPointCount = 30;
  const cluster::GroupSummary points = summarize_singletons(make_random_matrix(3, kPointCount, 1));
  const cluster::LinkageTree tree(points);
  std::vector<std::int32_t> clusters(kPointCount);
  std::iota(clusters.begin(), clusters.end(), 0);
  for (Index cluster_count = kPointCount; cluster_count > 1; --cluster_count) {
    EXPECT_DOUBLE_EQ(cluster::compute_scores(tree.cut_tree(cluster_count), clusters).accuracy, 1)
        << cluster_count;
    std::tuple<double, int, int> closest_pair{HUGE_VAL, 0, 0};
    for (int a = 0; a < kPointCount; ++a) {
      for (int b = 0; b < a; ++b) {
        if (const double mean = compute_mean_distance(points, clusters, a, b);
            mean < std::get<0>(closest_pair))
          closest_pair = {mean, a, b};
      }
    }
    std::ranges::replace(clusters, std::get<1>(closest_pair), std::get<2>(closest_pair));
  }
}

TEST(Linkage, SilhouetteMatchesRousseeuwDefinition) {
  // The clusters of one-dimensional points are {0, 1}, {4, 6} and {20}.
  const cluster::GroupSummary points = summarize_singletons(Eigen::RowVectorXd{{0, 1, 4, 6, 20}});
  cluster::Silhouette silhouette(points, {0, 0, 1, 1, 2});
  EXPECT_NEAR(silhouette.compute_score(), (4.0 / 5 + 3.0 / 4 + 1.5 / 3.5 + 3.5 / 5.5 + 0) / 5, 1e-7);
  silhouette.merge_clusters(0, 2);
  EXPECT_NEAR(silhouette.compute_score(), cluster::Silhouette(points, {0, 0, 0, 0, 1}).compute_score(),
              1e-12);
  silhouette.merge_clusters(0, 4);
  EXPECT_TRUE(std::isnan(silhouette.compute_score()));
}

TEST(Linkage, ModularityFindsMoreGroupsAtAHigherResolution) {
  // Six groups of 20 points, which form three distant pairs. A point's 20 neighbours are its group.
  Matrix<double> points = make_random_matrix(1, 120, 1);
  for (Index j = 0; j < 120; ++j) points(j) += static_cast<double>(10 * (j % 2) + 25 * (j - j % 40));
  const cluster::GroupSummary summary = summarize_singletons(points);
  const cluster::LinkageTree tree(summary);
  EXPECT_EQ(tree.select_cluster_count(30), 3);
  EXPECT_EQ(cluster::count_communities(summary, 0.5), 6);

  EXPECT_GT(cluster::count_communities(summary, 20), 6);
}

class Clusterers : public testing::Test {
 protected:
  /// Generates disc-shaped clusters along the x axis, each with a radius equal to the square root of its
  /// size.
  void generate_clusters(const std::vector<Index>& sizes) {
    const Random rng(1, RandomStreamId::kGeneratedSample);
    points_.resize(2, std::reduce(sizes.begin(), sizes.end()));
    double x_offset = 0;
    for (std::int32_t class_index = 0; class_index < std::ssize(sizes); ++class_index) {
      const double radius = std::sqrt(sizes[class_index]);
      for (Index member_index = 0; member_index < sizes[class_index]; ++member_index) {
        const Index j = std::ssize(classes_);
        const auto point = std::polar(radius * std::sqrt(rng.draw_uniform(j, 0)),
                                      2 * std::numbers::pi * rng.draw_uniform(j, 1));
        points_.col(j) << x_offset + radius + point.real(), point.imag();
        classes_.push_back(class_index);
      }
      x_offset += 2 * radius + 70;
    }
  }

  cluster::Clustering<double> run_clusterer(Index cluster_count, Clusterer method) {
    Observer null_observer;
    const Range local_range = get_local_range(points_.cols());
    auto clustering = cluster::find_clusters<double>(get_world(), slice_columns(points_, local_range),
                                                     cluster_count, method, 0, null_observer);
    const Matrix<double> global_labels =
        gather_columns(Eigen::RowVectorXi::Map(clustering.clusters.data(), local_range.count).cast<double>());
    clustering.clusters.assign(global_labels.data(), global_labels.data() + global_labels.size());
    return clustering;
  }

  double compute_accuracy(Index cluster_count, Clusterer method) {
    return cluster::compute_scores(run_clusterer(cluster_count, method).clusters, classes_).accuracy;
  }

  Matrix<double> points_;
  std::vector<std::int32_t> classes_;
};

TEST_F(Clusterers, LinkageDoesNotSplitLargeCluster) {
  generate_clusters({3000, 25, 20, 15});
  EXPECT_LT(compute_accuracy(4, Clusterer::kKmeans), 0.7);
  EXPECT_EQ(compute_accuracy(4, Clusterer::kLinkage), 1);
  const auto auto_clustering = run_clusterer(4, Clusterer::kAuto);
  EXPECT_EQ(auto_clustering.method, Clusterer::kLinkage);
  EXPECT_EQ(auto_clustering.clusters, classes_);
  EXPECT_TRUE(is_near(auto_clustering.centres.col(0), points_.leftCols(3000).rowwise().mean(), 1e-12));
}

TEST_F(Clusterers, AllMethodsRecoverEqualSizeClustersAndClusterCount) {
  generate_clusters({60, 60, 60, 60, 60, 60, 60});
  for (const Clusterer method :
       {Clusterer::kAuto, Clusterer::kKmeans, Clusterer::kLinkage, Clusterer::kNcut}) {
    EXPECT_EQ(compute_accuracy(7, method), 1);
    EXPECT_EQ(compute_accuracy(kAutoClusters, method), 1);
  }
  EXPECT_EQ(run_clusterer(7, Clusterer::kAuto).method, Clusterer::kKmeans);
}

TEST_F(Clusterers, IdenticalPointsFormOneCluster) {
  for (const Index point_count : {1, 9}) {
    points_.setOnes(2, point_count);
    for (const Clusterer method : {Clusterer::kAuto, Clusterer::kKmeans, Clusterer::kLinkage}) {
      EXPECT_THAT(run_clusterer(std::min<Index>(3, point_count), method).clusters, testing::Each(0));
      EXPECT_THAT(run_clusterer(kAutoClusters, method).clusters, testing::Each(0));
    }
  }
}

}  // namespace
}  // namespace ispnmf::test
