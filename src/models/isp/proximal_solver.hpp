#pragma once

#include "models/isp/regularizer.hpp"
#include "optimize/alternating_update.hpp"

namespace ispnmf::models {

/// The default solver for F = loss / T + lambda KL(P || Q): accelerated proximal steps on Y with the
/// structure term linearized, and the standard update of W. An iteration consists of one alternating step and
/// one evaluation of the structure term.
///
/// After the warm-up, the rows of Y are also rescaled against the columns of W, which changes the kernel
/// bandwidth and preserves W Y.
///
/// A step that increases the objective is rejected. Successive retries disable momentum, then disable
/// rescaling, then increase the damping.
template <class T>
class IspSolver final : public optimize::Solver {
 public:
  IspSolver(const optimize::Problem<T>& problem, optimize::AlternatingUpdate<T>& alternating_update,
            NeighbourKlRegularizer<T>& regularizer, optimize::Factors<T>& factors, Observer& observer);

  optimize::IterationSummary run_iteration(Index iteration) override;

 private:
  /// Computes the trial factors and evaluates the structure term there. If `row_scale_factors` is empty, the
  /// rows are not rescaled.
  void compute_trial(const Vector<T>& row_scale_factors, double alpha, Index draw_index);

  const FitOptions& options_;
  optimize::AlternatingUpdate<T>& alternating_update_;
  NeighbourKlRegularizer<T>& regularizer_;
  optimize::Factors<T>& factors_;
  double lambda_;
  Index warm_up_iteration_count_;
  RegularizerEvaluation<T> evaluation_;  // evaluated at `factors_`; recomputed after a restart
  optimize::Factors<T> trial_factors_;
  RegularizerEvaluation<T> trial_evaluation_;

  MirroredMatrix<T> unextrapolated_y_;  // Y before extrapolation
  Index accepted_step_count_ = 0;       // the number of consecutive accepted steps, which sets the momentum
  Index rejected_step_count_ = 0;
  Index draw_index_ = 0;  // the index of the random grouping used for `evaluation_`
  double damping_ = 1;
  CheckpointScope checkpoint_scope_;
};

}  // namespace ispnmf::models
