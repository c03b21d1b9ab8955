#pragma once

#include "optimize/penalties/penalty.hpp"

namespace ispnmf::optimize::penalties {

/// The penalty is the sum of the off-diagonal entries of A A', which are non-negative: the convex term 1'A
/// A'1 minus |A|^2.
template <class T>
double evaluate_orthogonality(const PenaltyContext<T>& context, const Matrix<T>& a,
                              QuadraticSubproblem<T>& bound) {
  bound.gram.setConstant(a.rows(), a.rows(), 2 * context.weight);
  bound.negative_gradient_part = static_cast<T>(2 * context.weight) * a;
  const Matrix<double> inner_products = context.compute_global_gram(a);
  return context.weight * (inner_products.sum() - inner_products.trace());
}

}  // namespace ispnmf::optimize::penalties
