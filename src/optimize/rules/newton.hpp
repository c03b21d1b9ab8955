#pragma once

#include "optimize/rules/column_system.hpp"

namespace ispnmf::optimize::rules {

/// Takes projected Newton steps on the free variables (after Kim, Sra and Dhillon, 2007), with the Armijo
/// condition along the projection arc. A variable that a gradient step would set to zero is bound, and takes
/// that step.
template <class T>
void apply_projected_newton(const QuadraticSubproblem<T>& subproblem, const UpdateContext& /*context*/,
                            Matrix<T>& f) {
  constexpr int kNewtonStepCount = 2;
  solve_columns(subproblem, f, [](ColumnSystem& system) {
    thread_local Vector<double> direction;
    thread_local Vector<double> displacement;
    thread_local Vector<double> hessian_product;
    system.update_gradient();
    for (int step_index = 0; step_index < kNewtonStepCount; ++step_index) {
      const auto is_bound = [&](Index k) { return system.x[k] * system.a(k, k) <= system.gradient[k]; };
      system.free_indices.clear();
      for (Index k = 0; k < system.x.size(); ++k) {
        if (!is_bound(k)) system.free_indices.push_back(k);
      }
      system.solve_subsystem(system.free_indices, system.gradient, direction);
      for (Index k = 0; k < system.x.size(); ++k) {
        if (is_bound(k)) direction[k] = system.gradient[k] / system.a(k, k);
      }
      for (int halving_count = 0; halving_count < 30; ++halving_count, direction /= 2) {
        displacement = (-direction).cwiseMax(-system.x);
        hessian_product.noalias() = system.a * displacement;
        if (0.99 * system.gradient.dot(displacement) + hessian_product.dot(displacement) / 2 > 0) continue;
        system.x += displacement;
        system.gradient += hessian_product;
        break;
      }
    }
  });
}

}  // namespace ispnmf::optimize::rules
