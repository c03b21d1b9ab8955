#pragma once

#include "core/dense.hpp"

namespace ispnmf::matrix {

struct EigenDecomposition {
  Vector<double> eigenvalues;   ///< in descending order
  Matrix<double> eigenvectors;  ///< one per row
};

/// Returns the eigendecomposition of `symmetric_matrix`, of which only the lower triangle is used, without
/// communication. Uses Householder reflections and implicit QR steps (Golub and Van Loan, section 8.3).
/// Subspace clustering calls it twice per iteration, and Eigen's solver cannot use wide SIMD vectors in a
/// portable build. Multithreaded; about 9 n^3 flops.
EigenDecomposition compute_local_eigendecomposition(const Matrix<double>& symmetric_matrix);

}  // namespace ispnmf::matrix
