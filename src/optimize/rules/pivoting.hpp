#pragma once

#include "optimize/rules/active_set.hpp"

namespace ispnmf::optimize::rules {

/// Solves non-negative least squares exactly by block principal pivoting (Kim and Park, 2011), starting from
/// the current support.
template <class T>
void solve_nonnegative(const QuadraticSubproblem<T>& subproblem, Matrix<T>& f) {
  solve_columns(subproblem, f, [](ColumnSystem& system) {
    const Index rank = system.x.size();
    const Vector<double> initial_x = system.x;
    Eigen::Array<bool, Eigen::Dynamic, 1> is_free = initial_x.array() > 0;
    Index min_violation_count = rank + 1;
    int remaining_exchange_count = 0;
    for (Index round_index = 0; round_index < 20 * rank + 20; ++round_index) {
      system.free_indices.clear();
      for (Index k = 0; k < rank; ++k) {
        if (is_free[k]) system.free_indices.push_back(k);
      }
      system.solve_subsystem(system.free_indices, system.b, system.x);
      system.update_gradient();
      const auto is_infeasible = [&](Index k) {
        return is_free[k] ? system.x[k] < 0 : system.gradient[k] < -1e-13 * std::abs(system.b[k]);
      };
      Index violation_count = 0;
      for (Index k = 0; k < rank; ++k) violation_count += is_infeasible(k) ? 1 : 0;
      if (violation_count == 0) return;

      // Exchange all infeasible variables while their count decreases. Otherwise exchange only the last,
      // which cannot cycle.
      remaining_exchange_count = violation_count < min_violation_count ? 3 : remaining_exchange_count - 1;
      min_violation_count = std::min(min_violation_count, violation_count);
      for (Index k = rank - 1; k >= 0; --k) {
        if (!is_infeasible(k)) continue;
        is_free[k] = !is_free[k];
        if (remaining_exchange_count < 0) break;
      }
    }
    // Block exchanges converge slowly if the Gram matrix is nearly singular.
    system.x = initial_x;
    run_active_set_method(system);
  });
}

template <class T>
void apply_block_pivoting(const QuadraticSubproblem<T>& subproblem, const UpdateContext& /*context*/,
                          Matrix<T>& f) {
  solve_nonnegative(subproblem, f);
}

}  // namespace ispnmf::optimize::rules
