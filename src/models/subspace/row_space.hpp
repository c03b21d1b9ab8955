#pragma once

#include "core/observer.hpp"
#include "ispnmf/subspace.hpp"
#include "matrix/data_matrix.hpp"

namespace ispnmf::subspace {

/// The samples in the basis of the q leading left singular vectors of X, P'X = S Q'. Each is scaled to the
/// norm c = sqrt(6.4 r / n), which balances the two terms of the objective for any r and n.
///
/// An extra row, with singular value 0, holds the norm of the component orthogonal to that basis. No
/// combination of the rows of Q' can represent that component, so its norm describes it exactly and counts as
/// error.
template <class T>
struct RowSpace {
  Matrix<T> coordinates;           ///< (q + 1) x local samples
  Vector<double> singular_values;  ///< q + 1 values, in descending order
  Index rank = 0;                  ///< the target rank r, at most q
  double sample_norm = 0;          ///< the norm c of each sample

  void register_checkpoint_variables(CheckpointScope& checkpoint_scope) {
    checkpoint_scope.register_partitioned("coordinates", coordinates)
        .register_replicated("singular", singular_values);
    checkpoint_scope.register_replicated("rank", rank).register_replicated("length", sample_norm);
  }
};

/// Computes the row space of unit-norm samples by a truncated SVD. q is the minimum of --row-space and the
/// rank of X. Collective and resumable.
template <class T>
RowSpace<T> compute_row_space(const matrix::DataMatrix<T>& x, const SubspaceOptions& options,
                              Observer& observer);

}  // namespace ispnmf::subspace
