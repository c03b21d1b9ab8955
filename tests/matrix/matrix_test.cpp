#include "matrix/svd.hpp"
#include "matrix/validation.hpp"
#include "preprocess/pipeline.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

/// Expects the products and norms of `x` to match those of the dense `global_matrix`.
void expect_matches_dense_matrix(const matrix::DistributedMatrix<double>& x,
                                 const Matrix<double>& global_matrix) {
  const Matrix<double> wt = make_random_matrix(5, global_matrix.rows(), 7);
  const Matrix<double> h = make_random_matrix(5, global_matrix.cols(), 8);
  const Matrix<double> local_h = slice_columns(h, x.get_local_samples());
  const matrix::Moments<double> moments = x.compute_moments(local_h);
  EXPECT_TRUE(
      is_near(gather_columns(moments.cross_product.read_on_host()), h * global_matrix.transpose(), 1e-11));

  // With the identity as its Gram matrix, HALS copies the positive W'X to H.
  const Matrix<double> identity = Matrix<double>::Identity(5, 5);
  MirroredMatrix<double> projection = local_h;
  const matrix::Moments<double> updated_moments = x.update_hals_and_compute_moments(
      wt, {backend::get_span(identity), 1, projection.read_on_device()}, projection.modify_on_device());
  EXPECT_TRUE(is_near(gather_columns(projection.read_on_host()), wt * global_matrix, 1e-11));
  EXPECT_TRUE(is_near(gather_columns(updated_moments.cross_product.read_on_host()),
                      wt * global_matrix * global_matrix.transpose(), 1e-11));
  EXPECT_TRUE(is_near(moments.gram, h * h.transpose(), 1e-11));
  EXPECT_NEAR(x.get_squared_norm() / global_matrix.squaredNorm(), 1, 1e-11);
  EXPECT_NEAR(x.compute_residual(wt, local_h) / (global_matrix - wt.transpose() * h).squaredNorm(), 1, 1e-11);
}

TEST(DataMatrix, SinglePassComputesBothProducts) {
  const Matrix<double> global_matrix =
      make_random_matrix(13, 9000, 1, 0.4);  // exceeds kMaxPartialSumTermCount
  for (const int thread_count : {1, 3}) {
    const ThreadCountGuard guard(thread_count);
    for (const bool is_sparse : {false, true})
      expect_matches_dense_matrix(distribute_matrix<double>(global_matrix, is_sparse), global_matrix);
  }
}

TEST(LowRankMatrix, RecoversLowRankMatrix) {
  const Matrix<double> global_matrix = make_random_matrix(40, 4, 1) * make_random_matrix(4, 70, 2);
  const auto x = distribute_matrix<double>(global_matrix);
  Observer null_observer;
  const matrix::LowRankMatrix<double> svd(
      x, matrix::compute_leading_subspace(x, {.dimension = 8}, null_observer, "svd"));
  expect_matches_dense_matrix(svd, global_matrix);
  const Matrix<double> leading_vectors = svd.get_basis().topRows(4);
  EXPECT_TRUE(is_near(leading_vectors * leading_vectors.transpose(), Matrix<double>::Identity(4, 4), 1e-9));
}

TEST(ColumnBlock, SortsIndicesAndSumsDuplicates) {
  matrix::ColumnBlock<float> x{3, true, {0, 5, 5, 7}, {1, 2, 3, 4, 5, 6, 7}, {2, 2, 0, 0, 1, 0, 2}};
  x.sort_and_merge_entries();
  EXPECT_THAT(x.column_offsets, testing::ElementsAre(0, 3, 3, 5));
  EXPECT_THAT(x.feature_indices, testing::ElementsAre(0, 1, 2, 0, 2));
  EXPECT_THAT(x.values, testing::ElementsAre(7, 5, 3, 6, 7));
}

TEST(ColumnBlock, PartitionsAreBalancedByEntryCount) {
  const matrix::ColumnBlock<float> x{100, true, {0, 90, 100, 110, 130, 180}, {}, {}};
  EXPECT_EQ(matrix::get_balanced_partition(x.get_view(), 0, 2).count, 2);
  EXPECT_EQ(matrix::get_balanced_partition(x.get_view(), 1, 2).count, 3);
}

Matrix<double> gather_preprocessed_values(const preprocess::PreprocessedData<double>& data) {
  Matrix<double> local_matrix = Matrix<double>::Zero(data.x.get_feature_count(), data.count_local_inputs());
  for (Index j = 0; j < data.x.get_local_block().get_column_count(); ++j) {
    data.x.get_local_block().for_each_entry(j, [&](Index f, double value) {
      local_matrix(f, data.retained_indices[j]) = value * data.sample_scales[j];
    });
  }
  return gather_columns(local_matrix);
}

TEST(Preprocessing, AppliesTransformsAndStoresScaleFactors) {
  Matrix<double> counts = (9 * make_random_matrix(12, 30, 1, 0.4)).array().ceil();
  counts.col(4).setZero();
  const Vector<double> idf = (30 / (counts.array() > 0).cast<double>().rowwise().sum()).log();
  const Matrix<double> tfidf =
      idf.asDiagonal() * (counts.array() > 0).select(1 + counts.array().log(), 0).matrix();
  for (const bool is_sparse : {false, true}) {
    const auto tfidf_data = preprocess::preprocess_samples(
        get_world(), extract_local_columns<double>(counts, is_sparse), {Preprocess::kTfidf, Normalize::kL2});
    EXPECT_TRUE(is_near(gather_preprocessed_values(tfidf_data), tfidf, 1e-14));
    EXPECT_NEAR(tfidf_data.x.get_squared_norm(), 29, 1e-12);
    EXPECT_EQ(tfidf_data.count_empty_samples(), 1);
    const auto log1p_data = preprocess::preprocess_samples(
        get_world(), extract_local_columns<double>(counts, is_sparse), {Preprocess::kLog1p});
    EXPECT_TRUE(is_near(gather_preprocessed_values(log1p_data), counts.array().log1p(), 1e-14));
  }
}

TEST(Validation, FingerprintDependsOnDataButNotOnPartition) {
  Matrix<double> global_matrix = make_random_matrix(6, 20, 1);
  const auto compute_fingerprint = [&] {
    return matrix::validate_matrix(get_world(), extract_local_columns<float>(global_matrix, false))
        .format_fingerprint();
  };
  auto global_block = matrix::ColumnBlock<float>::make_dense_block(6, 20);
  Eigen::Map<Matrix<float>>(global_block.values.data(), 6, 20) = global_matrix.cast<float>();
  const std::string serial_fingerprint =
      matrix::validate_matrix(parallel::Communicator(MPI_COMM_SELF), global_block).format_fingerprint();
  EXPECT_EQ(compute_fingerprint(), serial_fingerprint);
  global_matrix.col(3).swap(global_matrix.col(17));
  EXPECT_NE(compute_fingerprint(), serial_fingerprint);
}

}  // namespace
}  // namespace ispnmf::test
