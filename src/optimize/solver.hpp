#pragma once

#include <cmath>
#include <format>
#include <optional>

#include "backend/mirrored.hpp"
#include "core/observer.hpp"
#include "core/stopwatch.hpp"
#include "ispnmf/result.hpp"

namespace ispnmf::optimize {

/// The current iterate.
template <class T>
struct Factors {
  MirroredMatrix<T> wt;              ///< W', r x m, replicated
  MirroredMatrix<T> h;               ///< r x local samples
  double cost = HUGE_VAL;            ///< the objective without the structure term, once it is computed
  double relative_error = HUGE_VAL;  ///< |X - W H| / |X|
  Matrix<T> batch_wt = {};           ///< with batches, the offset of W' for each, side by side; replicated

  void register_checkpoint_variables(CheckpointScope& checkpoint_scope) {
    checkpoint_scope.register_replicated("W", wt)
        .register_partitioned("H", h)
        .register_replicated("cost", cost)
        .register_replicated("error", relative_error);
  }
};

/// Holds the objective value and the relative error after one iteration.
struct IterationSummary {
  double objective = 0;
  double relative_error = 0;
  std::optional<double> kl = {};
  std::optional<double> step_size = {};
  double residual = 0;  ///< the relative violation of the constraints, for ADMM
};

/// An iterative algorithm. It registers the state that it keeps between iterations in a CheckpointScope.
class Solver {
 public:
  virtual ~Solver() = default;

  /// Runs the iteration with the zero-based index `iteration`, and returns the resulting objective.
  /// Collective.
  virtual IterationSummary run_iteration(Index iteration) = 0;
};

/// Reports convergence when the mean objective over the last `window_size` iterations differs from the mean
/// over the preceding window by at most a fraction `tol` per iteration. The test is independent of scale, and
/// averages out oscillation from momentum and noise from sampling.
struct StoppingRule {
  Index max_iter = 0;
  double tol = 0;  ///< 0 disables the convergence test
  Index window_size = 5;
  Index warm_up_iteration_count = 0;  ///< the number of initial iterations that the test excludes
  bool is_monotone = false;           ///< if true, an increase is rounding error and counts as convergence

  std::optional<StopReason> get_stop_reason(const History& history) const;
};

void register_checkpoint_variables(CheckpointScope& checkpoint_scope, History& history);

/// Appends `summary` to a History or a SubspaceHistory. Throws Error if the objective is not finite.
template <class IterationHistory>
void record_iteration(const IterationSummary& summary, double seconds, IterationHistory& history) {
  constexpr bool kHasResidual = requires { history.residual; };
  if (!std::isfinite(summary.objective + summary.residual)) {
    throw Error(std::format("the objective is not finite at iteration {}; try --precision double{}",
                            history.objective.size() + 1,
                            kHasResidual ? "" : ", or a lower --step or weight"));
  }
  history.objective.push_back(summary.objective);
  history.relative_error.push_back(summary.relative_error);
  history.seconds.push_back(seconds + (history.seconds.empty() ? 0 : history.seconds.back()));
  if constexpr (kHasResidual) {
    history.residual.push_back(summary.residual);
  } else {
    if (summary.kl) history.kl.push_back(*summary.kl);
    if (summary.step_size) history.step.push_back(*summary.step_size);
  }
}

/// The iteration loop of every model. Runs `solver` until `rule` gives a stop reason, and appends to
/// `history`, which may contain earlier iterations. Collective.
template <class IterationHistory, class Criterion = StoppingRule>
void minimize_objective(Solver& solver, const Criterion& rule, IterationHistory& history,
                        Observer& observer) {
  while (!rule.get_stop_reason(history)) {
    const Stopwatch stopwatch;
    const IterationSummary summary = solver.run_iteration(std::ssize(history.objective));
    record_iteration(summary, stopwatch.get_elapsed_seconds(), history);
    observer.report_step(
        {std::ssize(history.objective), rule.max_iter, summary.objective, summary.relative_error});
  }
}

}  // namespace ispnmf::optimize
