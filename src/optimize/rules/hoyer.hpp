#pragma once

#include <cmath>

#include "optimize/rules/rule.hpp"

namespace ispnmf::optimize::rules {

/// Returns the non-negative unit vector with L1 norm `l1_norm` that has the smallest angle to `b`. It is a
/// multiple of max(0, b - threshold). Each round computes the threshold for the current support, which can
/// only shrink (Hoyer, 2004).
inline Vector<double> project_to_sparseness(Vector<double> b, double l1_norm, const UpdateContext& context) {
  // A threshold cannot separate equal entries, so a small linear perturbation breaks the ties.
  const double max_magnitude =
      std::max(context.reduce_max(b.size() > 0 ? b.cwiseAbs().maxCoeff() : 0), 1e-100);
  for (Index j = 0; j < b.size(); ++j) {
    b[j] = b[j] / max_magnitude - 1e-9 * static_cast<double>(context.local_range.first + j) /
                                      static_cast<double>(context.column_count);
  }
  Eigen::ArrayXd support = Eigen::ArrayXd::Ones(b.size());
  for (double previous_support_size = -1;;) {
    const Vector<double> support_sums =
        context.reduce_sums(Eigen::Vector2d(support.sum(), (support * b.array()).sum()));
    const double support_size = support_sums[0];
    b.array() -= support_sums[1] / support_size;
    const double centred_norm = std::sqrt(context.reduce_sum((support * b.array().square()).sum()));
    if (centred_norm == 0 || support_size <= l1_norm * l1_norm) return support / std::sqrt(support_size);
    const Vector<double> unit_vector =
        support * (b.array() * (std::sqrt(1 - l1_norm * l1_norm / support_size) / centred_norm) +
                   l1_norm / support_size);
    if (support_size == previous_support_size) return unit_vector.cwiseMax(0);
    previous_support_size = support_size;
    support = (unit_vector.array() > 0).cast<double>();
  }
}

/// Minimizes exactly over one row at a time, subject to a fixed sparseness (sqrt(d) - L1 / L2) / (sqrt(d) -
/// 1).
template <class T>
void apply_sparseness_constraint(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                                 Matrix<T>& f) {
  const double sparseness =
      (context.factor_kind == FactorKind::kW ? context.options.sparseness_w : context.options.sparseness_h)
          .value();
  const double sqrt_dimension = std::sqrt(context.column_count);
  Matrix<T> transposed_factor = f.transpose();
  const Matrix<T> right_hand_side = subproblem.compute_right_hand_side().transpose();
  for (Index k = 0; k < f.rows(); ++k) {
    Vector<T> coupling = subproblem.gram.col(k).template cast<T>();
    coupling[k] = 0;
    const Vector<double> b = (right_hand_side.col(k) - transposed_factor * coupling).template cast<double>();
    const Vector<double> unit_vector =
        project_to_sparseness(b, sqrt_dimension - sparseness * (sqrt_dimension - 1), context);
    // Keep the row nonzero: a zero row has no defined sparseness, and later updates could not change it.
    const double old_norm = std::sqrt(context.reduce_sum(transposed_factor.col(k).squaredNorm()));
    const double optimal_norm = context.reduce_sum(b.dot(unit_vector)) / subproblem.gram(k, k);
    transposed_factor.col(k) =
        ((optimal_norm > 0 && std::isfinite(optimal_norm) ? optimal_norm : 1e-3 * old_norm) * unit_vector)
            .template cast<T>();
  }
  f = transposed_factor.transpose();
}

}  // namespace ispnmf::optimize::rules
