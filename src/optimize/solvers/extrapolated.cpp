#include "optimize/solvers/extrapolated.hpp"

#include <algorithm>

namespace ispnmf::optimize {
namespace {

// The momentum increases after each accepted step, up to a cap. A rejected step lowers the cap, which then
// increases slowly.
constexpr double kMomentumGrowth = 1.05;
constexpr double kCapGrowth = 1.01;
constexpr double kMomentumDecay = 1.5;

}  // namespace

template <class T>
ExtrapolatedSolver<T>::ExtrapolatedSolver(AlternatingUpdate<T>& alternating_update, Factors<T>& factors,
                                          Observer& observer, const std::string& checkpoint_name)
    : alternating_update_(alternating_update),
      factors_(factors),
      checkpoint_scope_(observer, checkpoint_name) {
  checkpoint_scope_.register_replicated("W_ahead", extrapolated_wt_)
      .register_partitioned("H_plain", unextrapolated_h_)
      .register_replicated("restarting", is_restarting_);
  checkpoint_scope_.register_replicated("momentum", momentum_)
      .register_replicated("momentum_cap", momentum_cap_);
}

template <class T>
IterationSummary ExtrapolatedSolver<T>::run_iteration(Index /*iteration*/) {
  if (is_restarting_ != 0) {
    extrapolated_wt_ = factors_.wt;
    unextrapolated_h_ = factors_.h;
  }

  const auto momentum = static_cast<T>(momentum_);
  const T h_momentum = is_restarting_ != 0 ? 0 : momentum;
  std::swap(trial_factors_.wt, extrapolated_wt_);
  alternating_update_.update_factors(
      {.initial_h = factors_.h, .previous_h = &unextrapolated_h_, .momentum = h_momentum}, trial_factors_);

  // The tolerance makes the decision at convergence independent of the process and thread counts.
  if (is_restarting_ != 0 || trial_factors_.cost <= factors_.cost + 1e-12 * std::abs(factors_.cost)) {
    std::swap(factors_, trial_factors_);
    extrapolated_wt_ = factors_.wt;
    backend::get_operations<T>().extrapolate_columns(
        {trial_factors_.wt.modify_on_device(), momentum, alternating_update_.get_min_fraction(),
         alternating_update_.has_signed_basis()},
        extrapolated_wt_.modify_on_device());
    momentum_ = std::min(momentum_cap_, momentum_ * kMomentumGrowth);
    momentum_cap_ = std::min(1.0, momentum_cap_ * kCapGrowth);
    is_restarting_ = 0;
  } else {
    momentum_cap_ = momentum_;
    momentum_ /= kMomentumDecay;
    is_restarting_ = 1;
  }
  return {factors_.cost, factors_.relative_error};
}

template class ExtrapolatedSolver<float>;
template class ExtrapolatedSolver<double>;

}  // namespace ispnmf::optimize
