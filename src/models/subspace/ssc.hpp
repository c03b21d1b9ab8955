#pragma once

#include "matrix/data_matrix.hpp"
#include "models/subspace/iterations.hpp"

namespace ispnmf::subspace {

/// The representation X = X C + E, with a sparse C whose diagonal is zero.
template <class T>
struct SparseRepresentation {
  Matrix<T> coefficients;  ///< total sample count x local sample count
  Matrix<double> errors;   ///< 1 x local samples: |E_j| / |X_j|
};

/// Solves the sparse subspace clustering problem of Elhamifar and Vidal. Every process stores a dense copy of
/// X and its local columns of two n x n matrices. Collective and resumable.
template <class T>
SparseRepresentation<T> compute_sparse_representation(const matrix::DataMatrix<T>& x,
                                                      const SubspaceOptions& options,
                                                      IterationState& iterations, Observer& observer);

}  // namespace ispnmf::subspace
