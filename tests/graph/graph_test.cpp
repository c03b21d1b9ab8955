#include "graph/affinity.hpp"
#include "graph/neighbours.hpp"
#include "support/mpi/reference.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

template <class T>
void expect_exact_neighbours(const Matrix<double>& global_matrix, Index k, bool is_sparse) {
  const auto x = distribute_matrix<T>(global_matrix, is_sparse);
  Observer null_observer;
  const auto neighbours = graph::find_nearest_neighbours(
      x, k, graph::SearchCells::make_exhaustive_cells(x.get_sample_count(), x.get_local_samples()),
      null_observer);
  const Matrix<double> distances = reference::compute_squared_distances(global_matrix);
  for (Index j = 0; j < x.get_local_samples().count; ++j) {
    const std::vector<Index> ids(neighbours.ids.col(j).begin(), neighbours.ids.col(j).end());
    EXPECT_THAT(ids, testing::UnorderedElementsAreArray(
                         reference::find_neighbours(distances, x.get_local_samples().first + j, k)));
  }
}

TEST(Neighbours, MatchBruteForceReference) {
  for (const int thread_count : {1, 3}) {
    const ThreadCountGuard guard(thread_count);
    for (const bool is_sparse : {false, true})
      expect_exact_neighbours<double>(make_random_matrix(30, 333, 1, 0.5), 11, is_sparse);
  }
  expect_exact_neighbours<double>(make_random_matrix(4, 3, 1), 2, false);
}

TEST(Neighbours, TiesResolveToLowerIndex) {
  const Matrix<double> duplicated_samples = make_random_matrix(9, 20, 1).replicate(1, 7);
  for (const bool is_sparse : {false, true}) expect_exact_neighbours<float>(duplicated_samples, 9, is_sparse);
}

TEST(Neighbours, AreExactWithLargeCommonOffset) {
  const Matrix<double> shifted_samples =
      (make_random_matrix(20, 100, 1).array() + 1000).cast<float>().cast<double>();
  expect_exact_neighbours<float>(shifted_samples, 5, false);
}

TEST(Neighbours, LineDistanceMaximizesAbsoluteCosine) {
  const Matrix<double> global_matrix =
      (make_random_matrix(6, 200, 1).array() - 0.4).matrix().colwise().normalized();
  const Matrix<double> distances = 2 - 2 * (global_matrix.transpose() * global_matrix).array().abs();
  for (const bool is_sparse : {false, true}) {
    const auto x = distribute_matrix<double>(global_matrix, is_sparse);
    Observer null_observer;
    const auto neighbours = graph::find_nearest_neighbours(
        x, 7, graph::SearchCells::make_exhaustive_cells(200, x.get_local_samples()), null_observer,
        graph::DistanceKind::kLines);
    for (Index j = 0; j < x.get_local_samples().count; ++j) {
      const Index sample_index = x.get_local_samples().first + j;
      const std::vector<Index> ids(neighbours.ids.col(j).begin(), neighbours.ids.col(j).end());
      EXPECT_THAT(ids,
                  testing::UnorderedElementsAreArray(reference::find_neighbours(distances, sample_index, 7)));
      EXPECT_TRUE(is_near(neighbours.squared_distances.col(j), distances(ids, sample_index), 1e-12));
    }
  }
}

TEST(Neighbours, SeparateReferencesIncludeTheQueryIndex) {
  const Matrix<double> reference_samples = make_random_matrix(12, 150, 1, 0.6);
  Matrix<double> query_samples = make_random_matrix(12, 40, 2, 0.6);
  query_samples.leftCols(10) = reference_samples.leftCols(10);
  for (const bool is_sparse : {false, true}) {
    const auto references = distribute_matrix<double>(reference_samples, is_sparse);
    const auto queries = distribute_matrix<double>(query_samples, is_sparse);
    Observer null_observer;
    const auto neighbours = graph::find_nearest_references(
        references, queries, 5,
        graph::SearchCells::make_exhaustive_cells(150, references.get_local_samples()), null_observer, "");
    for (Index j = 0; j < queries.get_local_samples().count; ++j) {
      Matrix<double> concatenated_samples(12, 151);
      concatenated_samples << reference_samples, query_samples.col(queries.get_local_samples().first + j);
      const std::vector<Index> ids(neighbours.ids.col(j).begin(), neighbours.ids.col(j).end());
      EXPECT_THAT(ids, testing::UnorderedElementsAreArray(reference::find_neighbours(
                           reference::compute_squared_distances(concatenated_samples), 150, 5)));
    }
  }
}

TEST(Affinity, MatchesRequestedPerplexityAtAnyScale) {
  for (const double scale : {1e-12, 1.0, 1e12}) {
    const Matrix<double> distances = scale * make_random_matrix(40, 50, 1).array().pow(5);
    const Matrix<double> p = graph::compute_conditional_probabilities(distances, 12.5);
    EXPECT_TRUE(is_near(p.colwise().sum(), Matrix<double>::Ones(1, 50), 1e-12));
    EXPECT_TRUE(is_near((-(p.array() * p.array().log()).colwise().sum()).exp(),
                        Matrix<double>::Constant(1, 50, 12.5), 1e-11));
  }
}

TEST(Affinity, TiedNeighboursHaveEqualProbability) {
  const Matrix<double> distances{{2, 0}, {2, 0}, {2, 0}, {2, 5}};
  const Matrix<double> expected{{0.25, 1.0 / 3}, {0.25, 1.0 / 3}, {0.25, 1.0 / 3}, {0.25, 0}};
  EXPECT_TRUE(is_near(graph::compute_conditional_probabilities(distances, 2), expected, 1e-15));
}

}  // namespace
}  // namespace ispnmf::test
