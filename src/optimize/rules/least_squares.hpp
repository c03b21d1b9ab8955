#pragma once

#include <numeric>

#include "optimize/rules/column_system.hpp"

namespace ispnmf::optimize::rules {

/// Solves a subproblem without shifts and without the sign constraint. All columns share one inverse.
template <class T>
void solve_unconstrained(const QuadraticSubproblem<T>& subproblem, Matrix<T>& f) {
  const Index rank = f.rows();
  ColumnSystem system(subproblem.gram);
  system.load_column(QuadraticSubproblem<T>{.negative_gradient_part = Matrix<T>::Zero(rank, 1)},
                     Matrix<T>::Zero(rank, 1).eval(), 0);
  std::vector<Index> row_indices(rank);
  std::iota(row_indices.begin(), row_indices.end(), 0);
  Matrix<double> inverse = Matrix<double>::Zero(rank, rank);
  for (Index k = 0; k < rank; ++k) {
    system.solve_subsystem(row_indices, Vector<double>::Unit(rank, k), system.x);
    if (subproblem.gram(k, k) > 0) inverse.col(k) = system.x;
  }
  // Solve for a correction to f, so that the rounding error of the inverse is relative to the error of f.
  f -= matrix::compute_product<T>(Matrix<T>(inverse.cast<T>()), subproblem.compute_gradient(f));
}

template <class T>
void apply_least_squares(const QuadraticSubproblem<T>& subproblem, const UpdateContext& /*context*/,
                         Matrix<T>& f) {
  solve_unconstrained(subproblem, f);
}

/// Solves least squares and clips the negative entries (Berry and others, 2007). The objective may increase.
template <class T>
void apply_clipped_least_squares(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                                 Matrix<T>& f) {
  if (subproblem.shift.size() == 0) {
    apply_least_squares(subproblem, context, f);
    f = f.cwiseMax(0);
    return;
  }
  solve_columns(subproblem, f, [](ColumnSystem& system) {
    system.free_indices.resize(system.x.size());
    std::iota(system.free_indices.begin(), system.free_indices.end(), 0);
    system.solve_subsystem(system.free_indices, system.b, system.x);
  });
}

/// Solves clipped least squares with a ridge of 1% of the diagonal: the H update of GD-CLS (Shahnaz and
/// others, 2006).
template <class T>
void apply_clipped_ridge(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                         Matrix<T>& f) {
  QuadraticSubproblem<T> ridge_subproblem = subproblem;
  ridge_subproblem.gram.diagonal() *= 1.01;
  apply_clipped_least_squares(ridge_subproblem, context, f);
}

}  // namespace ispnmf::optimize::rules
