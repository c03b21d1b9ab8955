#include "matrix/from_eigen.hpp"

#include "graph/edge_partition.hpp"
#include "graph/neighbours.hpp"
#include "graph/region_partition.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

TEST(RegionPartition, SharesAreBalancedAndContainTheirRegions) {
  const std::vector<double> sizes{0, 1000, 3, 0, 5000, 700, 1, 0};
  for (const int process_count : {1, 2, 7, 16}) {
    const graph::RegionPartition partition(sizes, process_count);
    std::vector<double> share_sizes(process_count);
    for (Index region_index = 0, id = 0; region_index < std::ssize(sizes); ++region_index) {
      for (Index j = 0; j < static_cast<Index>(sizes[region_index]); ++j) {
        const int owner_rank = partition.find_owner(region_index, id++);
        ++share_sizes[owner_rank];
        const Range regions = partition.get_regions(owner_rank);
        ASSERT_TRUE(regions.first <= region_index && region_index < regions.end());
      }
    }
    EXPECT_THAT(share_sizes, testing::Each(testing::DoubleNear(6704.0 / process_count, 8)));
  }
}

TEST(RoutedSearch, FindsTheNeighboursOfTheSerialSearch) {
  constexpr Index kSampleCount = 600;
  constexpr Index kNeighbourCount = 7;
  Matrix<double> global_x = make_grouped_samples(20, kSampleCount, 9, 1);
  global_x.rightCols(12).colwise() = global_x.col(0);  // more duplicates than neighbours
  const parallel::Communicator serial_comm;
  const auto search_cells = [&](const matrix::DataMatrix<double>& x) {
    graph::SearchCells cells{.cell_count = 9, .cell_indices = {}, .is_exhaustive = false, .probe_masks = {}};
    const Range samples = x.get_local_samples();
    const Index mask_count = ceil_div(samples.count, 64);
    cells.probe_masks.resize(cells.cell_count * mask_count);
    for (Index j = 0; j < samples.count; ++j) {
      cells.cell_indices.push_back(static_cast<std::int32_t>((samples.first + j) % 9));
      for (const Index cell_index : {Index{cells.cell_indices.back()}, (samples.first + j) % 7})
        cells.probe_masks[cell_index * mask_count + j / 64] |= std::uint64_t{1} << j % 64;
    }
    Observer null_observer;
    Matrix<double> ids =
        graph::find_nearest_neighbours(x, kNeighbourCount, cells, null_observer).ids.cast<double>();
    for (auto column : ids.colwise()) std::sort(column.begin(), column.end());
    return ids;
  };
  const Matrix<double> expected_ids = search_cells({serial_comm, matrix::copy_columns(global_x)});
  EXPECT_TRUE(is_near(gather_columns(search_cells(distribute_matrix<double>(global_x))), expected_ids, 0));
}

TEST(EdgePartition, EveryEdgeIsOnOneProcessWithTheSumOfItsDirections) {
  for (const Index sample_count : {3, 211}) {
    const auto get_neighbour = [&](Index e, Index i) {
      return (i + (e == 0 ? 1 : sample_count - 1 - i % 5 % (sample_count - 2))) % sample_count;
    };
    const Matrix<Index> ids = Matrix<Index>::NullaryExpr(2, sample_count, get_neighbour);
    const Matrix<double> weights = make_random_matrix(2, sample_count, 1, 0.9);
    Matrix<double> expected = Matrix<double>::Zero(sample_count, sample_count);
    for (Index e = 0; e < ids.size(); ++e) expected(ids(e), e / 2) += weights(e);

    const Range samples = get_local_range(sample_count);
    std::vector<std::int32_t> region_indices(samples.count);
    for (Index j = 0; j < samples.count; ++j)
      region_indices[j] = static_cast<std::int32_t>((samples.first + j) * 7 % 11);
    const graph::Subgraph<double> subgraph = graph::partition_edges<double>(
        get_world(), make_uneven_partition(sample_count), slice_columns(ids, samples),
        slice_columns(weights, samples), region_indices);
    Matrix<double> actual = Matrix<double>::Zero(sample_count, sample_count);
    for (const kernels::Edge<double>& edge : subgraph.edges)
      actual(subgraph.sample_ids[edge.local_index], subgraph.sample_ids[edge.remote_index]) += edge.weight;
    actual = get_world().reduce_sum(std::move(actual));
    EXPECT_TRUE(is_near(actual + actual.transpose(), expected + expected.transpose(), 1e-15));
    EXPECT_EQ(get_world().reduce_sum(std::ssize(subgraph.edges)),
              ((expected + expected.transpose()).array() > 0).count() / 2);
  }
}

}  // namespace
}  // namespace ispnmf::test
