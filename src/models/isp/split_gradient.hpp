#pragma once

#include "models/isp/regularizer.hpp"
#include "optimize/alternating_update.hpp"

namespace ispnmf::models {

/// The split-gradient solvers for the structure-preserving model. Each updates Y along a direction derived
/// from the positive and negative parts of the gradient, and then updates W by the same rule.
///
///  - `mu` takes the multiplicative update, and halves the step while the objective would increase.
///  - `fgd` runs a line search along that direction, with one all-pairs pass per trial step size.
///  - `gd` takes a fixed step, even if the objective increases.
template <class T>
class SplitGradientSolver final : public optimize::Solver {
 public:
  SplitGradientSolver(const optimize::Problem<T>& problem, optimize::BlockCoordinateUpdate<T>& block_update,
                      NeighbourKlRegularizer<T>& regularizer, optimize::Factors<T>& factors,
                      Observer& observer);

  optimize::IterationSummary run_iteration(Index iteration) override;

 private:
  /// Holds a point Y + step_size S, and the change and the slope of the objective at that point.
  struct LinePoint {
    double step_size = 0;
    double objective_change = 0;
    double slope = 0;
    MirroredMatrix<T> y = {};
    RegularizerEvaluation<T> evaluation = {};
  };
  using LineFunction = std::function<LinePoint(double step_size)>;

  LinePoint run_line_search(const LineFunction& evaluate_point, double initial_slope,
                            double max_step_size) const;

  const FitOptions& options_;
  optimize::BlockCoordinateUpdate<T>& block_update_;
  NeighbourKlRegularizer<T>& regularizer_;
  optimize::Factors<T>& factors_;
  Index warm_up_iteration_count_;
  RegularizerEvaluation<T> evaluation_;  // evaluated at `factors_`; recomputed after a restart
  double previous_step_size_ = 1;
  CheckpointScope checkpoint_scope_;
};

}  // namespace ispnmf::models
