#pragma once

#include "core/dense.hpp"

namespace ispnmf::analysis {

template <class T>
struct Consensus {
  Matrix<T> w;       ///< the entrywise median of each group of matched components, at unit norm
  double stability;  ///< the cosine silhouette of the groups; NaN for one fit or for rank 1
};

/// Returns the consensus basis of several fits. `bases` concatenates their W, each with `rank` unit-norm or
/// zero columns. The components of each fit are matched one to one with those of the medoid fit. The cost is
/// O(features x columns^2).
template <class T>
Consensus<T> compute_consensus(const Matrix<T>& bases, Index rank);

}  // namespace ispnmf::analysis
