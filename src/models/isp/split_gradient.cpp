#include "models/isp/split_gradient.hpp"

#include "optimize/rules/optimal_step.hpp"
#include "optimize/solver_table.hpp"

namespace ispnmf::models {

template <class T>
SplitGradientSolver<T>::SplitGradientSolver(const optimize::Problem<T>& problem,
                                            optimize::BlockCoordinateUpdate<T>& block_update,
                                            NeighbourKlRegularizer<T>& regularizer,
                                            optimize::Factors<T>& factors, Observer& observer)
    : options_(problem.options),
      block_update_(block_update),
      regularizer_(regularizer),
      factors_(factors),
      warm_up_iteration_count_(count_warm_up_iterations(problem.options, problem.x.get_sample_count())),
      checkpoint_scope_(observer, "solver") {
  checkpoint_scope_.register_replicated("last_length", previous_step_size_);
}

/// Runs a bracketed secant search for a zero of the slope, starting from the previous step size.
template <class T>
SplitGradientSolver<T>::LinePoint SplitGradientSolver<T>::run_line_search(const LineFunction& evaluate_point,
                                                                          double initial_slope,
                                                                          double max_step_size) const {
  constexpr int kMaxPassCount = 5;
  constexpr double kSlopeTolerance = 0.02;  // the slope tolerance, relative to the initial slope
  LinePoint best_point;
  LinePoint lower_point{.slope = initial_slope};
  double upper_step_size = max_step_size;
  double step_size = std::min(previous_step_size_, max_step_size);
  for (int pass_index = 0; pass_index < kMaxPassCount; ++pass_index) {
    LinePoint point = evaluate_point(step_size);
    const bool is_descending = point.slope < 0 && point.objective_change < 0;
    const bool has_converged =
        point.objective_change < 0 && (std::abs(point.slope) <= -kSlopeTolerance * initial_slope ||
                                       (is_descending && step_size == max_step_size));
    const double secant_step_size = point.slope > lower_point.slope
                                        ? step_size - point.slope * (step_size - lower_point.step_size) /
                                                          (point.slope - lower_point.slope)
                                        : 2 * step_size;
    if (is_descending) lower_point = {step_size, point.objective_change, point.slope};
    if (!is_descending) upper_step_size = step_size;
    if (point.objective_change < best_point.objective_change) best_point = std::move(point);
    if (has_converged) break;
    step_size = is_descending ? std::min(secant_step_size, upper_step_size) : secant_step_size;
    if (step_size <= lower_point.step_size ||
        (step_size >= upper_step_size && !(is_descending && upper_step_size == max_step_size)))
      step_size = (lower_point.step_size + upper_step_size) / 2;
  }
  return best_point;
}

template <class T>
optimize::IterationSummary SplitGradientSolver<T>::run_iteration(Index iteration) {
  const optimize::SolverEntry<T>& solver = optimize::find_solver<T>(options_.solver);
  const double alpha = get_exaggeration(options_, iteration, warm_up_iteration_count_);
  const double weight = options_.lambda.value() * block_update_.get_loss_unit();
  const auto typed_weight = static_cast<T>(weight);
  const optimize::rules::UpdateContext context =
      block_update_.make_update_context(optimize::FactorKind::kH, options_.rank);
  if (evaluation_.alpha != alpha) regularizer_.evaluate_term(factors_.h, alpha, 0, evaluation_);

  const Matrix<T>& y = factors_.h.read_on_host();
  const Matrix<T>& structure_gradient = evaluation_.gradient.read_on_host();
  const optimize::QuadraticSubproblem<T> loss_subproblem =
      block_update_.build_subproblem(optimize::FactorKind::kH, factors_);
  optimize::QuadraticSubproblem<T> full_subproblem = loss_subproblem;
  full_subproblem +=
      {.negative_gradient_part = typed_weight * (evaluation_.positive_gradient_part - structure_gradient),
       .positive_gradient_part = typed_weight * evaluation_.positive_gradient_part};
  if (solver.has_trait(optimize::kFixedStep))
    full_subproblem.add_proximal_term(2 * typed_weight * evaluation_.degree.read_on_host().transpose(),
                                      y);  // includes the attraction's curvature in the step size
  MirroredMatrix<T> next_y = y;
  (solver.has_trait(optimize::kFixedStep)
       ? solver.h_rule
       : optimize::rules::apply_multiplicative_rule<T>)(full_subproblem, context, next_y);
  Matrix<T>& direction = next_y.modify_on_host();
  direction -= y;

  const Matrix<T> loss_gradient = loss_subproblem.compute_gradient(y);
  const LineFunction evaluate_point = [&](double step_size) {
    LinePoint point{step_size, 0, 0, optimize::rules::move_along_direction(y, direction, step_size)};
    regularizer_.evaluate_term(point.y, alpha, 0, point.evaluation);
    const Matrix<T> displacement = point.y.read_on_host() - y;
    const Matrix<T> hessian_product = loss_subproblem.apply_hessian(displacement);
    point.objective_change =
        context.compute_global_inner_product<T>(loss_gradient + hessian_product / 2, displacement) +
        weight * (point.evaluation.exaggerated_kl - evaluation_.exaggerated_kl);
    point.slope = context.compute_global_inner_product<T>(
        loss_gradient + hessian_product + typed_weight * point.evaluation.gradient.read_on_host(), direction);
    return point;
  };

  LinePoint best_point;
  if (solver.has_trait(optimize::kOptimalStep)) {
    best_point = run_line_search(
        evaluate_point,
        context.compute_global_inner_product<T>(loss_gradient + typed_weight * structure_gradient, direction),
        optimize::rules::compute_max_step_size(y, direction, context));
  } else {
    best_point = evaluate_point(1);
    for (int halving_count = 0; !solver.has_trait(optimize::kFixedStep) && best_point.objective_change > 0;
         ++halving_count)
      best_point = halving_count < 6 ? evaluate_point(best_point.step_size / 2) : LinePoint();
  }
  previous_step_size_ = best_point.step_size > 0 ? best_point.step_size : previous_step_size_ / 8 + 1e-6;
  if (best_point.step_size > 0) {
    factors_.h = std::move(best_point.y);
    evaluation_ = std::move(best_point.evaluation);
  }
  block_update_.update_w(factors_);
  return {factors_.cost + options_.lambda.value() * get_reported_term(options_, evaluation_),
          factors_.relative_error, evaluation_.kl, options_.step.value_or(best_point.step_size)};
}

template class SplitGradientSolver<float>;
template class SplitGradientSolver<double>;

}  // namespace ispnmf::models
