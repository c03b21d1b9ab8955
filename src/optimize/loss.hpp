#pragma once

#include <functional>
#include <memory>

#include "optimize/problem.hpp"

namespace ispnmf::optimize {

/// Measures the discrepancy between X and W H. Every call is collective.
template <class T>
class Loss {
 public:
  virtual ~Loss() = default;

  /// Returns the loss as a function of the local columns of one factor.
  virtual QuadraticSubproblem<T> build_subproblem(FactorKind factor_kind, const Factors<T>& factors) = 0;

  /// Returns the loss, and sets the relative error of `factors`. `is_h_unchanged` asserts that H has not
  /// changed since the last subproblem for W.
  virtual double evaluate_loss(Factors<T>& factors, bool is_h_unchanged) = 0;

  /// Returns the loss of the model that predicts the mean for every sample. The objective is the loss divided
  /// by this value.
  virtual double get_baseline_loss() const = 0;
};

/// Creates the loss |X - W H|^2 / 2. With weights or missing entries, the result is an entrywise loss.
template <class T>
std::unique_ptr<Loss<T>> create_frobenius_loss(const Problem<T>& problem);

/// Creates the beta divergence, with optional weights and missing entries. W H is computed tile by tile. For
/// sparse data it is computed only at the stored entries, if the loss is KL or the other entries are missing.
template <class T>
std::unique_ptr<Loss<T>> create_entrywise_loss(const Problem<T>& problem);

/// Returns |X - W H|^2 from the moments of H. It reads X only if that formula suffers catastrophic
/// cancellation. `reduce_sum` sums a value over all processes.
template <class T>
double compute_residual_from_moments(const matrix::DistributedMatrix<T>& x, const matrix::Moments<T>& moments,
                                     const Factors<T>& factors,
                                     const std::function<double(double)>& reduce_sum);

/// Returns true if `residual`, computed by subtraction from `squared_norm`, has lost too many significant
/// digits.
template <class T>
bool has_catastrophic_cancellation(double residual, double squared_norm) {
  return residual < std::max(2000.0 * std::numeric_limits<T>::epsilon(), 1e-8) * squared_norm;
}

}  // namespace ispnmf::optimize
