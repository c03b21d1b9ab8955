#pragma once

#include <vector>

#include "core/dense.hpp"

/// Reference implementations of the subspace methods, with n x n matrices and full singular value
/// decompositions.
namespace ispnmf::test::reference {

struct SelfExpression {
  Matrix<double> z;
  Matrix<double> errors;  ///< 1 x samples: |E_j| / |X_j|
  std::vector<double> objective;
};

/// `rank` is r, which sets the scale of all three low-rank methods. Only the leading `row_space_dimension`
/// right singular vectors of X may represent the samples.
SelfExpression solve_mf_ldlrr(const Matrix<double>& data, Index rank, Index row_space_dimension,
                              double lambda);
SelfExpression solve_lrr(const Matrix<double>& data, Index rank, double lambda);
SelfExpression solve_lrsc(const Matrix<double>& data, Index rank, double tau);
SelfExpression solve_ssc(const Matrix<double>& x, double alpha, int iteration_count);

/// Returns samples such that sample j is near subspace j mod `subspace_count`. `noise` is relative to the
/// signal.
Matrix<double> make_union_of_subspaces(Index feature_count, Index sample_count, Index subspace_count,
                                       Index dimension, double noise);

}  // namespace ispnmf::test::reference
