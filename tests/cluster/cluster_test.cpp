#include <numeric>

#include "cluster/cell_search.hpp"
#include "cluster/centres.hpp"
#include "cluster/kmeans.hpp"
#include "cluster/scores.hpp"
#include "core/random.hpp"
#include "matrix/synthetic.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

using Labels = std::vector<std::int32_t>;

Matrix<double> compute_centres(const parallel::Communicator& comm, const Matrix<double>& points,
                               Index cluster_count) {
  Observer null_observer;
  return cluster::run_kmeans(comm, points, {.cluster_count = cluster_count, .restart_count = 3},
                             null_observer, "kmeans");
}

TEST(KMeans, FindsSeparatedClusters) {
  const Matrix<double> global_points = make_grouped_samples(12, 210, 7, 1);
  const Labels actual_labels =
      cluster::Centres<double>(
          compute_centres(get_world(), slice_columns(global_points, get_local_range(210)), 7))
          .assign_labels(global_points);
  Labels expected_labels(210);
  for (int j = 0; j < 210; ++j) expected_labels[j] = j % 7;
  EXPECT_EQ(cluster::compute_scores(actual_labels, expected_labels).accuracy, 1);
}

TEST(KMeans, ResultIsIndependentOfPartition) {
  const Matrix<double> global_points = make_random_matrix(3, 300, 1);
  EXPECT_TRUE(is_near(compute_centres(get_world(), slice_columns(global_points, get_local_range(300)), 6),
                      compute_centres(parallel::Communicator(MPI_COMM_SELF), global_points, 6), 1e-12));
}

TEST(KMeans, HandlesFewerDistinctPointsThanClusters) {
  const Matrix<double> ones = Matrix<double>::Ones(2, get_local_range(9).count);
  EXPECT_TRUE(is_near(compute_centres(get_world(), ones, 4), Matrix<double>::Ones(2, 4), 0));
}

TEST(Scores, MatchHandComputedValues) {
  // The contingency table is [2 0; 1 1; 0 2].
  const cluster::Scores scores =
      cluster::compute_scores(Labels{0, 0, 1, 1, 2, 2, 1}, Labels{0, 0, 0, 1, 1, 1, -1});
  EXPECT_DOUBLE_EQ(scores.accuracy, 4.0 / 6);
  EXPECT_NEAR(scores.nmi, 2 * (2.0 / 3) * std::log(2) / std::log(6), 1e-14);
  EXPECT_NEAR(scores.ari, (2 - 1.2) / (4.5 - 1.2), 1e-14);
}

TEST(Scores, AccuracyIsMaximumOverAllMatchings) {
  const Random rng(1, RandomStreamId::kCentres);
  for (Index trial = 0; trial < 60; ++trial) {
    Labels clusters(40);
    Labels classes(40);
    for (Index j = 0; j < 40; ++j) {
      clusters[j] = static_cast<std::int32_t>(rng.draw_index(2 + trial % 6, trial, j)) - 1;
      classes[j] = static_cast<std::int32_t>(rng.draw_index(1 + trial / 10, trial, 40 + j));
    }
    Labels class_by_cluster{0, 1, 2, 3, 4, 5};
    int max_correct_count = 0;
    do {
      int correct_count = 0;
      for (Index j = 0; j < 40; ++j)
        correct_count += clusters[j] >= 0 && class_by_cluster[clusters[j]] == classes[j] ? 1 : 0;
      max_correct_count = std::max(max_correct_count, correct_count);
    } while (std::ranges::next_permutation(class_by_cluster).found);
    EXPECT_DOUBLE_EQ(cluster::compute_scores(clusters, classes).accuracy, max_correct_count / 40.0);
  }
}

void expect_target_recall(const matrix::DataMatrix<float>& x) {
  constexpr Index kNeighbourCount = 15;
  Observer null_observer;
  const auto approximate_result = cluster::find_approximate_neighbours(x, kNeighbourCount, 0, null_observer);
  const auto exact_neighbours = graph::find_nearest_neighbours(
      x, kNeighbourCount,
      graph::SearchCells::make_exhaustive_cells(x.get_sample_count(), x.get_local_samples()), null_observer);
  double hit_count = 0;
  for (Index j = 0; j < exact_neighbours.ids.cols(); ++j) {
    for (const Index id : exact_neighbours.ids.col(j))
      hit_count += (approximate_result.neighbours.ids.col(j).array() == id).any() ? 1 : 0;
  }
  const double recall =
      get_world().reduce_sum(hit_count) / static_cast<double>(kNeighbourCount * x.get_sample_count());
  EXPECT_GE(recall, 0.95);
  EXPECT_NEAR(approximate_result.recall, recall, 0.015);
}

TEST(CellSearch, ReachesTargetRecallAndEstimatesRecallAccurately) {
  for (const bool is_count_data : {false, true}) {
    const matrix::SyntheticGenerator generator(
        {.is_count_data = is_count_data, .feature_count = 144, .density = 0.2});
    expect_target_recall({get_world(), generator.generate_samples(get_local_range(2500))});
  }
  expect_target_recall(distribute_matrix<float>(make_random_matrix(80, 1500, 1)));  // unstructured data
}

}  // namespace
}  // namespace ispnmf::test
