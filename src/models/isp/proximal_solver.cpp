#include "models/isp/proximal_solver.hpp"

#include <algorithm>

namespace ispnmf::models {
namespace {

constexpr double kCurvatureFactor =
    1.5;  // multiplies the degree; 2 would bound the Hessian of the attraction

// With sampled pairs, momentum is capped so that it does not amplify noise, and an objective increase within
// the noise level is accepted.
constexpr Index kMaxSampledMomentumStepCount = 27;
constexpr double kSampledObjectiveTolerance = 0.05;

}  // namespace

template <class T>
IspSolver<T>::IspSolver(const optimize::Problem<T>& problem,
                        optimize::AlternatingUpdate<T>& alternating_update,
                        NeighbourKlRegularizer<T>& regularizer, optimize::Factors<T>& factors,
                        Observer& observer)
    : options_(problem.options),
      alternating_update_(alternating_update),
      regularizer_(regularizer),
      factors_(factors),
      lambda_(problem.options.lambda.value()),
      warm_up_iteration_count_(count_warm_up_iterations(problem.options, problem.x.get_sample_count())),
      checkpoint_scope_(observer, "solver") {
  checkpoint_scope_.register_partitioned("H_plain", unextrapolated_y_)
      .register_replicated("streak", accepted_step_count_)
      .register_replicated("failures", rejected_step_count_);
  checkpoint_scope_.register_replicated("draw", draw_index_).register_replicated("damping", damping_);
  checkpoint_scope_.register_replicated("batch_W", factors_.batch_wt);
}

template <class T>
void IspSolver<T>::compute_trial(const Vector<T>& row_scale_factors, double alpha, Index draw_index) {
  const optimize::ProximalTerm<T> proximal_term{evaluation_.gradient, evaluation_.degree, lambda_,
                                                lambda_ * kCurvatureFactor * damping_};
  const auto momentum = static_cast<T>(accepted_step_count_) / static_cast<T>(accepted_step_count_ + 3);
  trial_factors_.wt = factors_.wt;
  trial_factors_.batch_wt = factors_.batch_wt;
  trial_evaluation_.alpha = 0;
  const optimize::SharedReductions reductions{
      [&](const Matrix<double>& local_gram) {
        return regularizer_.start_evaluation(trial_factors_.h, alpha, draw_index, local_gram,
                                             trial_evaluation_);
      },
      [&](double local_term) {
        return regularizer_.finish_evaluation(alpha, local_term, trial_evaluation_);
      }};
  alternating_update_.update_factors(
      {factors_.h, &proximal_term, &unextrapolated_y_, momentum, row_scale_factors, &reductions},
      trial_factors_);
  if (trial_evaluation_.alpha != alpha)
    regularizer_.evaluate_term(trial_factors_.h, alpha, draw_index, trial_evaluation_);
}

template <class T>
optimize::IterationSummary IspSolver<T>::run_iteration(Index iteration) {
  const bool is_warming_up = iteration < warm_up_iteration_count_;
  const double alpha = get_exaggeration(options_, iteration, warm_up_iteration_count_);
  if (iteration == warm_up_iteration_count_) accepted_step_count_ = 0;
  if (accepted_step_count_ == 0) unextrapolated_y_ = factors_.h;
  if (evaluation_.alpha != alpha) regularizer_.evaluate_term(factors_.h, alpha, draw_index_, evaluation_);

  compute_trial(is_warming_up || rejected_step_count_ > 1
                    ? Vector<T>()
                    : Vector<T>(evaluation_.row_scale_factors.template cast<T>()),
                alpha, iteration + 1);

  const double current_objective = factors_.cost + lambda_ * evaluation_.exaggerated_kl;
  const double trial_objective = trial_factors_.cost + lambda_ * trial_evaluation_.exaggerated_kl;
  if (!std::isfinite(trial_objective)) return {trial_objective};
  if (trial_objective <=
      current_objective + std::abs(current_objective) *
                              (regularizer_.uses_sampled_pairs() ? kSampledObjectiveTolerance : 1e-12)) {
    std::swap(factors_, trial_factors_);
    std::swap(evaluation_, trial_evaluation_);
    draw_index_ = iteration + 1;
    accepted_step_count_ = regularizer_.uses_sampled_pairs()
                               ? std::min(accepted_step_count_ + 1, kMaxSampledMomentumStepCount)
                               : accepted_step_count_ + 1;
    rejected_step_count_ = 0;
    damping_ = std::max(1.0, 0.9 * damping_);
  } else {
    accepted_step_count_ = 0;
    if (++rejected_step_count_ > (is_warming_up ? 1 : 2)) damping_ = std::min(2 * damping_, 1e6);
  }
  return {factors_.cost + lambda_ * get_reported_term(options_, evaluation_), factors_.relative_error,
          evaluation_.kl};
}

template class IspSolver<float>;
template class IspSolver<double>;

}  // namespace ispnmf::models
