#pragma once

#include "optimize/rules/column_system.hpp"

namespace ispnmf::optimize::rules {

/// Solves the non-negative problem of `system` by the active-set method of Lawson and Hanson (1974), starting
/// from the non-negative `system.x`. Each round changes one index of the support and decreases the objective.
inline void run_active_set_method(ColumnSystem& system) {
  const Index rank = system.x.size();
  std::vector<Index>& free_indices = system.free_indices;
  free_indices.clear();
  for (Index k = 0; k < rank; ++k) {
    if (system.x[k] > 0) free_indices.push_back(k);
  }
  Vector<double> minimizer;
  for (Index round_index = 0; round_index < 20 * rank + 20; ++round_index) {
    system.solve_subsystem(free_indices, system.b, minimizer);
    double step_size = 1;
    Index blocking_index = -1;
    for (const Index k : free_indices) {
      if (minimizer[k] >= 0) continue;
      const double max_step_size = system.x[k] / (system.x[k] - minimizer[k]);
      if (max_step_size > step_size) continue;
      step_size = max_step_size;
      blocking_index = k;
    }
    system.x = (system.x + step_size * (minimizer - system.x)).cwiseMax(0);
    if (blocking_index >= 0) {
      system.x[blocking_index] = 0;
      std::erase(free_indices, blocking_index);
      continue;
    }

    system.update_gradient();
    for (const Index k : free_indices) system.gradient[k] = 0;
    Index entering_index = 0;
    if ((system.gradient + 1e-13 * system.b.cwiseAbs()).minCoeff(&entering_index) >= 0) return;
    free_indices.push_back(entering_index);
  }
}

}  // namespace ispnmf::optimize::rules
