#pragma once

#include "core/observer.hpp"
#include "ispnmf/subspace.hpp"
#include "optimize/solver.hpp"

namespace ispnmf::subspace {

/// Stops when the last residual is below `tol`, or after `max_iter` iterations.
struct ResidualStoppingRule {
  Index max_iter = 0;
  double tol = 0;
  bool is_closed_form = false;  ///< if true, the first iteration converges

  std::optional<StopReason> get_stop_reason(const SubspaceHistory& history) const;
};

/// The history and the stopping rule of a subspace method.
class IterationState {
 public:
  /// `options` must be resolved.
  IterationState(const SubspaceOptions& options, Observer& observer);

  void register_checkpoint_variables(CheckpointScope& checkpoint_scope);

  /// Runs `solver` until the stopping rule is satisfied. Collective.
  void run_solver(optimize::Solver& solver);

  /// Sets the history, the stop reason and the stopping criteria that applied.
  void fill_summary(SubspaceSummary& summary) const;

 private:
  const SubspaceOptions& options_;
  Observer& observer_;
  SubspaceHistory history_;
  ResidualStoppingRule stopping_rule_;
};

}  // namespace ispnmf::subspace
