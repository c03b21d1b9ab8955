#pragma once

#include <vector>

#include "backend/mirrored.hpp"

namespace ispnmf::optimize {

/// Identifies the factor that an update modifies: H for the local samples, or W' for the local features. Each
/// has r rows.
enum class FactorKind { kH, kW };

/// The subproblem for one factor: minimize, for each column f >= 0,
///
///     f'(G + shift_j I) f / 2 + (positive_gradient_part_j - negative_gradient_part_j)'f.
///
/// The two parts are stored separately because multiplicative rules use their ratio. For a loss other than
/// Frobenius they hold the gradient of that loss at the current factor, and only multiplicative rules apply.
/// Any member may be empty. The methods run on the host.
template <class T>
struct QuadraticSubproblem {
  Matrix<double> gram = {};
  Vector<T> shift = {};
  MirroredMatrix<T> negative_gradient_part = {};
  MirroredMatrix<T> positive_gradient_part = {};

  /// Returns negative_gradient_part - positive_gradient_part.
  Matrix<T> compute_right_hand_side() const;

  /// Returns (G + shift_j I) f_j for each column j.
  Matrix<T> apply_hessian(const Matrix<T>& f) const;
  Matrix<T> compute_gradient(const Matrix<T>& f) const;

  void operator+=(const QuadraticSubproblem& other);

  /// Adds (d_j / 2) |f_j - v_j|^2, which changes neither the value nor the gradient at `v`.
  void add_proximal_term(const Vector<T>& d, const Matrix<T>& v);

  /// Returns the subproblem in the rows `row_indices` of `f`, with the other rows fixed.
  QuadraticSubproblem restrict_to_rows(const std::vector<Index>& row_indices, const Matrix<T>& f) const;
};

/// Adds `term` to `sum`. An empty matrix counts as zero.
template <class M, class Term>
void accumulate_term(M& sum, const Term& term) {
  if (term.rows() == 0) return;
  if (sum.rows() == 0) {
    sum = term;
  } else {
    sum += term;
  }
}

template <class T, class Term>
void accumulate_term(MirroredMatrix<T>& sum, const Term& term) {
  if (term.rows() > 0) accumulate_term(sum.modify_on_host(), term);
}

}  // namespace ispnmf::optimize
