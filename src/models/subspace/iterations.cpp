#include "models/subspace/iterations.hpp"

#include "models/subspace/options.hpp"

namespace ispnmf::subspace {
namespace {

ResidualStoppingRule make_stopping_rule(const SubspaceOptions& options) {
  return {options.max_iter.value(), options.tol.value(), !is_iterative(options.method)};
}

}  // namespace

std::optional<StopReason> ResidualStoppingRule::get_stop_reason(const SubspaceHistory& history) const {
  if (history.residual.empty()) return std::nullopt;
  if (history.residual.back() < tol || is_closed_form) return StopReason::kConverged;
  if (std::ssize(history.residual) >= max_iter) return StopReason::kMaxIter;
  return std::nullopt;
}

IterationState::IterationState(const SubspaceOptions& options, Observer& observer)
    : options_(options), observer_(observer), stopping_rule_(make_stopping_rule(options)) {}

void IterationState::register_checkpoint_variables(CheckpointScope& checkpoint_scope) {
  checkpoint_scope.register_replicated("objective", history_.objective)
      .register_replicated("relative_error", history_.relative_error);
  checkpoint_scope.register_replicated("residual", history_.residual)
      .register_replicated("seconds", history_.seconds);
  checkpoint_scope.register_replicated("max_iter", stopping_rule_.max_iter)
      .register_replicated("tol", stopping_rule_.tol);
}

void IterationState::run_solver(optimize::Solver& solver) {
  // The current criteria replace those of a checkpoint only if the job has not yet left this loop.
  stopping_rule_ = make_stopping_rule(options_);
  optimize::minimize_objective(solver, stopping_rule_, history_, observer_);
}

void IterationState::fill_summary(SubspaceSummary& summary) const {
  summary.history = history_;
  summary.stop_reason = stopping_rule_.get_stop_reason(history_);
  summary.options.max_iter = stopping_rule_.max_iter;
  summary.options.tol = stopping_rule_.tol;
}

}  // namespace ispnmf::subspace
