#pragma once

#include <cmath>
#include <vector>

#include "optimize/rules/rule.hpp"

namespace ispnmf::optimize::rules {

/// The problem min x'A x / 2 - b'x for one column, in double precision. A small proximal term at the current
/// x makes A positive definite and preserves the stationary points.
class ColumnSystem {
 public:
  explicit ColumnSystem(const Matrix<double>& gram)
      : a(gram),
        b(gram.rows()),
        x(gram.rows()),
        gradient(gram.rows()),
        diagonal_(gram.diagonal()),
        ldl_factor_(gram.rows(), gram.rows()),
        workspace_(gram.rows()) {}

  template <class T>
  void load_column(const QuadraticSubproblem<T>& subproblem, const Matrix<T>& f, Index j) {
    constexpr double kProximalWeight = sizeof(T) == 4 ? 1e-6 : 1e-11;
    const double shift = subproblem.shift.size() > 0 ? subproblem.shift[j] : 0;
    x = f.col(j).template cast<double>();
    workspace_ = (kProximalWeight * diagonal_).cwiseMax(1e-100);
    a.diagonal() = (diagonal_ + workspace_).array() + shift;
    b = subproblem.negative_gradient_part.read_on_host().col(j).template cast<double>() +
        workspace_.cwiseProduct(x);
    if (subproblem.positive_gradient_part.get_row_count() > 0)
      b -= subproblem.positive_gradient_part.read_on_host().col(j).template cast<double>();
  }

  /// Solves A z = `right_hand_side` in the rows `row_indices` by Cholesky factorization; z is zero in the
  /// other rows. Costs k^3 / 3 flops for k rows.
  void solve_subsystem(const std::vector<Index>& row_indices, const Vector<double>& right_hand_side,
                       Vector<double>& z) {
    const Index row_count = std::ssize(row_indices);
    for (Index i = 0; i < row_count; ++i) {
      for (Index k = i; k < row_count; ++k) ldl_factor_(k, i) = a(row_indices[k], row_indices[i]);
      workspace_[i] = right_hand_side[row_indices[i]];
    }
    for (Index i = 0; i < row_count; ++i) {
      // Factor A = L D L' column by column. The diagonal stores 1 / D.
      double* column = &ldl_factor_(0, i);
      column[i] = 1 / std::max(column[i], 1e-13 * a(row_indices[i], row_indices[i]));
      for (Index c = i + 1; c < row_count; ++c) {
        const double multiplier = column[c] * column[i];
        double* __restrict trailing_column = &ldl_factor_(0, c);
        for (Index k = c; k < row_count; ++k) trailing_column[k] -= multiplier * column[k];
        workspace_[c] -= multiplier * workspace_[i];
      }
    }
    z.setZero(a.rows());
    for (Index i = row_count - 1; i >= 0; --i) {
      for (Index k = i + 1; k < row_count; ++k) workspace_[i] -= ldl_factor_(k, i) * workspace_[k];
      z[row_indices[i]] = workspace_[i] *= ldl_factor_(i, i);
    }
  }

  void update_gradient() {
    gradient = -b;
    for (Index k = 0; k < x.size(); ++k) {
      if (x[k] != 0) gradient += x[k] * a.col(k);
    }
  }

  Matrix<double> a;
  Vector<double> b;
  Vector<double> x;
  Vector<double> gradient;
  std::vector<Index> free_indices;

 private:
  Vector<double> diagonal_;
  Matrix<double> ldl_factor_;
  Vector<double> workspace_;
};

/// Replaces each column of `f` by the value that `solve_system(system)` leaves in system.x, clipped at zero.
template <class T, class SystemSolver>
void solve_columns(const QuadraticSubproblem<T>& subproblem, Matrix<T>& f, const SystemSolver& solve_system) {
  subproblem.negative_gradient_part.read_on_host();
  subproblem.positive_gradient_part.read_on_host();
  parallel::run_parallel_for(f.cols(), 16, [&](Range column_range) {
    ColumnSystem system(subproblem.gram);
    for (Index j = column_range.first; j < column_range.end(); ++j) {
      system.load_column(subproblem, f, j);
      solve_system(system);
      f.col(j) = system.x.cwiseMax(0).template cast<T>();
    }
  });
}

}  // namespace ispnmf::optimize::rules
