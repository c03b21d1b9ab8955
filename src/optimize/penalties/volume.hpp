#pragma once

#include <Eigen/Cholesky>

#include "optimize/penalties/penalty.hpp"

namespace ispnmf::optimize::penalties {

/// The penalty (|X|^2 / r) log det(I + A A' / delta), which measures the volume of the basis. It is concave
/// in A A', so its tangent majorizes it.
template <class T>
double evaluate_volume(const PenaltyContext<T>& context, const Matrix<T>& a, QuadraticSubproblem<T>& bound) {
  const double mean_squared_norm = context.x.get_squared_norm() / static_cast<double>(a.rows());
  const double delta = 0.1 * mean_squared_norm;
  const Matrix<double> identity = Matrix<double>::Identity(a.rows(), a.rows());
  const Eigen::LLT<Matrix<double>> cholesky(identity + context.compute_global_gram(a) / delta);
  bound.gram = 2 * context.weight * mean_squared_norm / delta * cholesky.solve(identity);
  return 2 * context.weight * mean_squared_norm * cholesky.matrixLLT().diagonal().array().log().sum();
}

}  // namespace ispnmf::optimize::penalties
