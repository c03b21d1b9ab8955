#pragma once

#include "optimize/penalties/penalty.hpp"

namespace ispnmf::optimize::penalties {

/// The penalty sum(A), multiplied by the root mean square norm of a sample (for H) or of a feature (for W).
template <class T>
double evaluate_l1(const PenaltyContext<T>& context, const Matrix<T>& a, QuadraticSubproblem<T>& bound) {
  const double slope = context.weight * std::sqrt(context.x.get_squared_norm() /
                                                  static_cast<double>(context.get_column_count()));
  bound.positive_gradient_part = Matrix<T>::Constant(a.rows(), a.cols(), static_cast<T>(slope));
  return context.x.get_comm().reduce_sum(
      matrix::compute_inner_product<T>(bound.positive_gradient_part.read_on_host(), a));
}

/// The penalty |A|^2 = sum_k |w_k|^2 |h_k|^2, which is a ridge on both factors.
template <class T>
double evaluate_l2(const PenaltyContext<T>& context, const Matrix<T>& a, QuadraticSubproblem<T>& bound) {
  bound.gram = 2 * context.weight * Matrix<double>::Identity(a.rows(), a.rows());
  return context.weight * context.x.get_comm().reduce_sum(matrix::compute_inner_product<T>(a, a));
}

}  // namespace ispnmf::optimize::penalties
