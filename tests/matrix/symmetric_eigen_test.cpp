#include "matrix/symmetric_eigen.hpp"

#include <algorithm>
#include <cmath>

#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

/// Expects orthonormal eigenvectors that reconstruct `a`, and eigenvalues in descending order.
void expect_valid_decomposition(const Matrix<double>& a) {
  const auto [eigenvalues, eigenvectors] = matrix::compute_local_eigendecomposition(a);
  EXPECT_TRUE(
      is_near(eigenvectors * eigenvectors.transpose(), Matrix<double>::Identity(a.rows(), a.rows()), 1e-13));
  EXPECT_TRUE(is_near(eigenvectors.transpose() * eigenvalues.asDiagonal() * eigenvectors, a, 1e-12));
  EXPECT_TRUE(std::is_sorted(eigenvalues.begin(), eigenvalues.end(), std::greater<>()));
}

TEST(SymmetricEigen, DecomposesOnEveryInstructionSet) {
  for (const std::string& name : kernels::list_instruction_sets()) {
    kernels::select_instruction_set(name);
    for (const Index dimension : {1, 2, 3, 8, 17, 70}) {
      const Matrix<double> a = make_random_matrix(dimension, dimension, 1).array() - 0.5;
      expect_valid_decomposition(a + a.transpose());
    }
  }
  kernels::select_instruction_set("auto");
}

TEST(SymmetricEigen, HandlesRepeatedZeroAndGradedEigenvaluesAtAnyScale) {
  const Matrix<double> low_rank_factor = make_random_matrix(60, 3, 2);
  const Vector<double> row_scales = Vector<double>::LinSpaced(60, 0, -200).array().exp();
  const Matrix<double> graded_matrix = row_scales.asDiagonal() * make_random_matrix(60, 60, 3);
  for (const double scale : {1e-200, 1.0, 1e200}) {
    expect_valid_decomposition(scale * Matrix<double>::Identity(60, 60));
    expect_valid_decomposition(scale * Matrix<double>::Ones(60, 60));
    expect_valid_decomposition(
        scale * (low_rank_factor * low_rank_factor.transpose() - Matrix<double>::Identity(60, 60)));
    expect_valid_decomposition(scale * (graded_matrix * graded_matrix.transpose()));
  }
  expect_valid_decomposition(Matrix<double>::Zero(5, 5));
  expect_valid_decomposition(Matrix<double>{{0, 1}, {1, 0}});
}

TEST(SymmetricEigen, ResultIsBitwiseIndependentOfThreadCount) {
  const Matrix<double> a = make_random_matrix(400, 400, 4).selfadjointView<Eigen::Lower>();
  const auto compute_eigenvectors = [&](int thread_count) {
    const ThreadCountGuard guard(thread_count);
    return matrix::compute_local_eigendecomposition(a).eigenvectors;
  };
  EXPECT_TRUE(compute_eigenvectors(1) == compute_eigenvectors(3));
}

TEST(SymmetricEigen, TerminatesOnNanInput) {
  Matrix<double> a = Matrix<double>::Ones(9, 9);
  a(4, 4) = NAN;
  EXPECT_TRUE(matrix::compute_local_eigendecomposition(a).eigenvalues.hasNaN());
}

}  // namespace
}  // namespace ispnmf::test
