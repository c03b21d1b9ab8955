#include "cluster/normalized_cut.hpp"

#include <set>

#include "core/random.hpp"
#include "graph/adjacency.hpp"
#include "matrix/svd.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

/// The neighbour lists of all samples. Sample j is in group j mod group_count, and only its first edge may
/// connect to another group.
struct PlantedGraph {
  PlantedGraph(Index sample_count, Index group_count, double inter_group_scale)
      : ids(6, sample_count), weights(make_random_matrix(6, sample_count, 1)) {
    const Random rng(1, RandomStreamId::kGroups);
    for (Index j = 0; j < sample_count; ++j) {
      for (Index e = 0; e < 6; ++e) {
        const Index stride = e == 0 ? 1 : group_count;
        ids(e, j) = (j + stride * (1 + rng.draw_index(sample_count / stride - 1, j, e))) % sample_count;
      }
    }
    weights.row(0) *= inter_group_scale;
  }

  Matrix<double> build_dense_matrix() const {
    Matrix<double> a = Matrix<double>::Zero(ids.cols(), ids.cols());
    for (Index j = 0; j < ids.cols(); ++j) {
      for (Index e = 0; e < ids.rows(); ++e) a(ids(e, j), j) += weights(e, j);
    }
    return (a + a.transpose()) / 2;
  }

  /// Returns the normalized cut, with the labels and embedding columns gathered from all processes.
  template <class T = double>
  cluster::CutResult<double> compute_cut(Index cluster_count) const {
    const Range local_range = get_local_range(ids.cols());
    Observer null_observer;
    const auto local_cut = cluster::compute_normalized_cut<T>(
        get_world(), make_uneven_partition(ids.cols()), slice_columns(ids, local_range),
        slice_columns(weights, local_range).cast<T>(), {cluster_count}, null_observer);
    const Eigen::RowVectorXi global_labels =
        gather_columns(
            Eigen::RowVectorXi::Map(local_cut.clusters.data(), local_range.count).template cast<double>())
            .template cast<int>();
    return {{global_labels.begin(), global_labels.end()},
            gather_columns(local_cut.embedding.template cast<double>()),
            local_cut.eigengap,
            local_cut.is_disconnected};
  }

  Matrix<Index> ids;
  Matrix<double> weights;
};

void expect_unsplit_groups(const std::vector<std::int32_t>& clusters, std::size_t group_count,
                           std::size_t expected_cluster_count) {
  for (std::size_t j = group_count; j < clusters.size(); ++j)
    EXPECT_EQ(clusters[j], clusters[j % group_count]) << j;
  EXPECT_EQ(std::set(clusters.begin(), clusters.end()).size(), expected_cluster_count);
}

TEST(Adjacency, ProductMatchesDenseMatrix) {
  const PlantedGraph planted_graph(90, 3, 1);
  const Range local_range = get_local_range(90);
  const graph::Adjacency<double> adjacency(get_world(), make_uneven_partition(90),
                                           slice_columns(planted_graph.ids, local_range),
                                           slice_columns(planted_graph.weights, local_range));
  const Matrix<double> block = make_random_matrix(11, 90, 2);
  EXPECT_TRUE(is_near(gather_columns(adjacency(slice_columns(block, local_range))),
                      block * planted_graph.build_dense_matrix(), 1e-14));
}

TEST(NormalizedCut, EigenvectorsMatchDenseSolver) {
  const PlantedGraph planted_graph(200, 5, 0.3);
  const Vector<double> scales = planted_graph.build_dense_matrix().rowwise().sum().cwiseSqrt().cwiseInverse();
  const matrix::EigenDecomposition decomposition = matrix::compute_eigendecomposition(
      get_world(), scales.asDiagonal() * planted_graph.build_dense_matrix() * scales.asDiagonal());
  const Matrix<double> expected_embedding = decomposition.eigenvectors.topRows(5).colwise().normalized();
  for (const auto& cut : {planted_graph.compute_cut<float>(5), planted_graph.compute_cut<double>(5)}) {
    EXPECT_TRUE(is_near(cut.embedding.transpose() * cut.embedding,
                        expected_embedding.transpose() * expected_embedding, 1e-3));
    EXPECT_NEAR(cut.eigengap, decomposition.eigenvalues[4] - decomposition.eigenvalues[5], 0.02);
    EXPECT_FALSE(cut.is_disconnected);
    expect_unsplit_groups(cut.clusters, 5, 5);
  }
}

TEST(NormalizedCut, DoesNotSplitComponentsIfComponentCountIsAtLeastK) {
  for (const Index group_count : {4, 7, 30}) {
    const auto cut = PlantedGraph(20 * group_count, group_count, 0).compute_cut<float>(4);
    expect_unsplit_groups(cut.clusters, group_count, 4);
    EXPECT_EQ(cut.is_disconnected, group_count > 4);
  }
}

TEST(NormalizedCut, AcceptsMinimumAndMaximumClusterCount) {
  expect_unsplit_groups(PlantedGraph(40, 2, 1).compute_cut(1).clusters, 1, 1);
  expect_unsplit_groups(PlantedGraph(6, 2, 1).compute_cut(6).clusters, 6, 6);
}

TEST(NormalizedCut, HandlesGraphWithoutEdges) {
  PlantedGraph planted_graph(30, 2, 1);
  planted_graph.weights.setZero();
  EXPECT_TRUE(planted_graph.compute_cut(3).embedding.isZero(0));
}

}  // namespace
}  // namespace ispnmf::test
