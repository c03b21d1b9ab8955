#pragma once

#include "optimize/rules/multiplicative.hpp"

namespace ispnmf::optimize::rules {

/// Returns the largest step size along `direction` that keeps every entry above 1% of its value, and at least
/// 1, the step size of the multiplicative update. Negligible entries are ignored.
template <class T>
double compute_max_step_size(const Matrix<T>& f, const Matrix<T>& direction, const UpdateContext& context) {
  const auto negligible_threshold =
      static_cast<T>(1e-7 * context.reduce_max(f.size() > 0 ? f.maxCoeff() : 0));
  const double max_decay_rate = context.reduce_max(
      f.size() > 0 ? (f.array() > negligible_threshold).select(-direction.array() / f.array(), 0).maxCoeff()
                   : 0);
  return std::clamp(0.99 / std::max(max_decay_rate, 1e-6), 1.0, 1e6);
}

/// Returns f + step_size * direction, with the negligible entries kept positive.
template <class T>
Matrix<T> move_along_direction(const Matrix<T>& f, const Matrix<T>& direction, double step_size) {
  const auto full_step_point = f + direction;
  return (f + static_cast<T>(step_size) * direction).cwiseMax((T{0.01} * f).cwiseMin(full_step_point));
}

/// Fast gradient descent: takes the optimal step along the direction S of the multiplicative update. For a
/// quadratic, the step size is -<gradient, S> / <S, G S>.
template <class T>
void apply_optimal_step(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                        Matrix<T>& f) {
  MirroredMatrix<T> next_f = f;
  apply_multiplicative_rule(subproblem, context, next_f);
  Matrix<T>& direction = next_f.modify_on_host();
  direction -= f;
  const double slope = context.compute_global_inner_product(subproblem.compute_gradient(f), direction);
  const double curvature =
      context.compute_global_inner_product(subproblem.apply_hessian(direction), direction);
  const double max_step_size = compute_max_step_size(f, direction, context);
  context.step_size = curvature > 0 ? std::clamp(-slope / curvature, 0.0, max_step_size) : 1;
  f = move_along_direction(f, direction, context.step_size);
}

}  // namespace ispnmf::optimize::rules
