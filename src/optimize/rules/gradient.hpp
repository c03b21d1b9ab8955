#pragma once

#include "optimize/rules/rule.hpp"

/// Projected gradient rules.
namespace ispnmf::optimize::rules {

template <class T>
double compute_max_shift(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context) {
  return context.reduce_max(subproblem.shift.size() > 0 ? subproblem.shift.maxCoeff() : 0);
}

/// Takes one step of size --step divided by the largest curvature, which makes that option independent of
/// scale.
template <class T>
void apply_fixed_step(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context, Matrix<T>& f) {
  // Power iteration on |G| gives an upper bound on the largest eigenvalue, which converges quickly.
  const Matrix<double> absolute_gram = subproblem.gram.cwiseAbs();
  Vector<double> eigenvector = Vector<double>::Ones(f.rows());
  for (int power_iteration = 0; power_iteration < 20; ++power_iteration)
    eigenvector = (absolute_gram * eigenvector).normalized().cwiseMax(1e-12);
  const double curvature = (absolute_gram * eigenvector).cwiseQuotient(eigenvector).maxCoeff() +
                           compute_max_shift(subproblem, context);
  context.step_size = context.options.step.value();
  if (curvature > 0)
    f = (f - static_cast<T>(context.step_size / curvature) * subproblem.compute_gradient(f)).cwiseMax(0);
}

/// Takes steps along the projection arc that satisfy the Armijo condition (Lin, 2007). A step size of 1
/// corresponds to the inverse of the largest diagonal entry. With `kReuseStepSize`, a search starts from the
/// previous step size and may also increase it (Lin and More).
template <class T, bool kReuseStepSize>
void apply_projected_gradient(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                              Matrix<T>& f) {
  constexpr double kBacktrackFactor = 0.25;
  constexpr double kArmijoConstant = 0.01;
  constexpr int kMaxTrialCount = 20;
  const double max_curvature = subproblem.gram.diagonal().maxCoeff() + compute_max_shift(subproblem, context);
  context.step_size = std::max(context.step_size, 0.0);
  if (max_curvature <= 0) return;

  struct TrialStep {
    Matrix<T> displacement;
    Matrix<T> hessian_product;  // G times the displacement
    double slope = 0;
    bool satisfies_armijo = false;
  };
  Matrix<T> gradient = subproblem.compute_gradient(f);
  const auto try_step = [&](double step_size) {
    TrialStep trial{(static_cast<T>(-step_size / max_curvature) * gradient).cwiseMax(-f), {}};
    trial.hessian_product = subproblem.apply_hessian(trial.displacement);
    trial.slope = context.compute_global_inner_product(gradient, trial.displacement);
    trial.satisfies_armijo =
        (1 - kArmijoConstant) * trial.slope +
            context.compute_global_inner_product(trial.hessian_product, trial.displacement) / 2 <=
        0;
    return trial;
  };

  for (int round_index = 0; round_index < context.cycle_count; ++round_index) {
    double step_size = kReuseStepSize && context.step_size > 0 ? context.step_size : 1;
    TrialStep trial = try_step(step_size);
    for (int trial_count = 0; kReuseStepSize && trial.satisfies_armijo && trial_count < kMaxTrialCount;
         ++trial_count) {
      TrialStep longer_trial = try_step(step_size / kBacktrackFactor);
      if (!longer_trial.satisfies_armijo || longer_trial.slope >= trial.slope) break;
      trial = std::move(longer_trial);
      step_size /= kBacktrackFactor;
    }
    for (int trial_count = 0; !trial.satisfies_armijo && trial_count < kMaxTrialCount; ++trial_count)
      trial = try_step(step_size *= kBacktrackFactor);
    if (!trial.satisfies_armijo) return;
    f += trial.displacement;
    gradient += trial.hessian_product;
    context.step_size = step_size;
  }
}

}  // namespace ispnmf::optimize::rules
