#pragma once

#include "matrix/data_matrix.hpp"
#include "models/subspace/iterations.hpp"

namespace ispnmf::subspace {

/// The representation X = X Z + E with Z = U diag(s) V'. U is omitted, because the clustering does not need
/// it.
template <class T>
struct Representation {
  Matrix<T> v;            ///< V', rank x local samples
  Vector<double> s;       ///< the positive singular values of Z
  Matrix<double> errors;  ///< 1 x local samples: |E_j| / |X_j|
};

/// Solves MF-LDLRR, LRR or LRSC for unit-norm samples. Collective and resumable.
template <class T>
Representation<T> compute_low_rank_representation(const matrix::DataMatrix<T>& x,
                                                  const SubspaceOptions& options, IterationState& iterations,
                                                  Observer& observer);

}  // namespace ispnmf::subspace
