#pragma once

#include <cstdint>
#include <span>

#include "graph/edges.hpp"
#include "matrix/data_matrix.hpp"
#include "optimize/quadratic.hpp"

/// Each penalty is a function of A, its factor multiplied by the norms of the other factor: diag(|w_k|) H or
/// diag(|h_k|) W'. A is invariant under rescaling of the factors, and so is every penalty. A is in the units
/// of X, and each value is divided by the total scatter T of X, so a weight is independent of scale and size.
namespace ispnmf::optimize::penalties {

template <class T>
struct PenaltyContext {
  const matrix::DataMatrix<T>& x;
  FactorKind factor_kind;
  double weight;
  std::span<const std::int32_t> classes;  ///< the class of each local sample
  const graph::EdgeSet<T>* graph;
  const Attributes& parameters;  ///< the values of the options that have no field in FitOptions

  Index get_column_count() const {
    return factor_kind == FactorKind::kH ? x.get_sample_count() : x.get_feature_count();
  }

  /// Returns A A', summed over all processes. Collective.
  Matrix<double> compute_global_gram(const Matrix<T>& a) const {
    return x.get_comm().reduce_sum(matrix::compute_gram<T>(a));
  }
};

/// Returns T times the weighted penalty over all columns, and sets `bound` to a convex quadratic that
/// majorizes the penalty at A, up to a constant. Collective.
template <class T>
using PenaltyFunction = double (*)(const PenaltyContext<T>& context, const Matrix<T>& a,
                                   QuadraticSubproblem<T>& bound);

}  // namespace ispnmf::optimize::penalties
