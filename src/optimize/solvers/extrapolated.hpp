#pragma once

#include <string>

#include "optimize/alternating_update.hpp"

namespace ispnmf::optimize {

/// Alternating updates with momentum on both factors (Ang and Gillis, 2019). A step that would increase the
/// objective is rejected and followed by a step without momentum, so the objective is monotone up to rounding
/// error.
template <class T>
class ExtrapolatedSolver final : public Solver {
 public:
  ExtrapolatedSolver(AlternatingUpdate<T>& alternating_update, Factors<T>& factors, Observer& observer,
                     const std::string& checkpoint_name);

  IterationSummary run_iteration(Index iteration) override;

 private:
  AlternatingUpdate<T>& alternating_update_;
  Factors<T>& factors_;
  Factors<T> trial_factors_;

  MirroredMatrix<T> extrapolated_wt_;   // W after extrapolation
  MirroredMatrix<T> unextrapolated_h_;  // H before extrapolation
  double momentum_ = 0.5;
  double momentum_cap_ = 1;
  int is_restarting_ = 1;
  CheckpointScope checkpoint_scope_;
};

}  // namespace ispnmf::optimize
