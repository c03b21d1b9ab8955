#pragma once

#include "optimize/rules/rule.hpp"

namespace ispnmf::optimize::rules {

/// Runs `cycle_count` cycles of exact coordinate descent on `f`.
template <class T>
void apply_coordinate_descent(const QuadraticSubproblem<T>& subproblem, int cycle_count,
                              MirroredMatrix<T>& f) {
  const bool has_positive_part = subproblem.positive_gradient_part.get_row_count() > 0;
  const MirroredMatrix<T> difference = has_positive_part ? subproblem.compute_right_hand_side() : Matrix<T>();
  const backend::UploadedArray<T> shift(backend::get_span(subproblem.shift));
  backend::get_operations<T>().update_hals(
      backend::get_span(subproblem.gram),
      (has_positive_part ? difference : subproblem.negative_gradient_part).read_on_device(), shift.get_data(),
      cycle_count, f.modify_on_device());
}

/// The same on the CPU, which a worker thread may call.
template <class T>
void apply_coordinate_descent(const QuadraticSubproblem<T>& subproblem, int cycle_count, Matrix<T>& f) {
  const backend::DeviceScope cpu_scope(nullptr);
  MirroredMatrix<T> factor = std::move(f);
  apply_coordinate_descent(subproblem, cycle_count, factor);
  f = std::move(factor.modify_on_host());
}

template <class T>
void apply_hals(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                MirroredMatrix<T>& f) {
  apply_coordinate_descent(subproblem, context.cycle_count, f);
}

}  // namespace ispnmf::optimize::rules
