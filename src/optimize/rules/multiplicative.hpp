#pragma once

#include "optimize/loss_table.hpp"
#include "optimize/rules/rule.hpp"

namespace ispnmf::optimize::rules {

/// Multiplies f by (negative part / positive part)^gamma of the gradient (Lee and Seung, 2001; Fevotte and
/// Idier, 2011). With t = f_new / f, the increasing terms of the objective are bounded by t^a and the
/// decreasing terms by t^b, so gamma = 1 / (a - b) guarantees descent.
template <class T>
void multiply_by_gradient_ratio(const QuadraticSubproblem<T>& subproblem, double beta,
                                bool has_quadratic_term, MirroredMatrix<T>& f) {
  const double gamma = 1 / (std::max(beta, has_quadratic_term ? 2.0 : 1.0) - std::min(beta - 1, 1.0));

  // Split G = |G| - 2 G-, where the term of -G- is concave.
  MirroredMatrix<T> quadratic_term;
  if (has_quadratic_term)
    quadratic_term =
        QuadraticSubproblem<T>{subproblem.gram.cwiseAbs(), subproblem.shift}.apply_hessian(f.read_on_host());
  const bool has_concave_term = (subproblem.gram.array() < 0).any();
  MirroredMatrix<T> augmented_negative_part;
  if (has_concave_term)
    augmented_negative_part =
        subproblem.negative_gradient_part.read_on_host() +
        QuadraticSubproblem<T>{-2 * subproblem.gram.cwiseMin(0)}.apply_hessian(f.read_on_host());
  const bool has_positive_part = subproblem.positive_gradient_part.get_row_count() > 0;
  const kernels::MultiplicativeTerms<T> terms{
      (has_concave_term ? augmented_negative_part : subproblem.negative_gradient_part).read_on_device().data,
      (has_positive_part ? subproblem.positive_gradient_part : quadratic_term).read_on_device().data,
      has_positive_part && has_quadratic_term ? quadratic_term.read_on_device().data : nullptr,
      f.get_value_count()};
  backend::get_operations<T>().update_multiplicative(static_cast<T>(beta), static_cast<T>(gamma), terms,
                                                     f.modify_on_device().data);
}

template <class T>
void apply_multiplicative_rule(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                               MirroredMatrix<T>& f) {
  // The reduction makes this flag equal on all processes, including those without columns.
  const bool has_quadratic_term =
      subproblem.gram.size() > 0 || context.reduce_max(static_cast<double>(subproblem.shift.size())) > 0;
  multiply_by_gradient_ratio(subproblem, find_loss(context.options.loss).beta, has_quadratic_term, f);
}

/// Applies the multiplicative update for the solver `mu`, and records a step size of 1.
template <class T>
void apply_unit_step(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                     MirroredMatrix<T>& f) {
  apply_multiplicative_rule(subproblem, context, f);
  context.step_size = 1;
}

}  // namespace ispnmf::optimize::rules
