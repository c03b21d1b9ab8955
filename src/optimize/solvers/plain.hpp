#pragma once

#include "optimize/alternating_update.hpp"
#include "optimize/solver_table.hpp"

namespace ispnmf::optimize {

/// Runs one alternating step per iteration, without momentum, as in the published classic solvers.
template <class T>
class PlainSolver final : public Solver {
 public:
  PlainSolver(const Problem<T>& problem, BlockCoordinateUpdate<T>& block_update, Factors<T>& factors)
      : problem_(problem), block_update_(block_update), factors_(factors) {}

  IterationSummary run_iteration(Index /*iteration*/) override {
    // Normalize W: clipping makes the scales drift until they overflow, and gradient steps converge faster
    // with equal scales.
    if (!find_solver(problem_.options.solver).has_trait(kDefinesObjective))
      normalize_basis(problem_.x, factors_);
    block_update_.update_factors({factors_.h}, factors_);
    const double step_size =
        block_update_.make_update_context(FactorKind::kH, factors_.h.get_row_count()).step_size;

    return {
        factors_.cost, factors_.relative_error, {}, step_size >= 0 ? std::optional(step_size) : std::nullopt};
  }

 private:
  const Problem<T>& problem_;
  BlockCoordinateUpdate<T>& block_update_;
  Factors<T>& factors_;
};

}  // namespace ispnmf::optimize
