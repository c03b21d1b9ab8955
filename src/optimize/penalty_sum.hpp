#pragma once

#include "optimize/penalties/penalty.hpp"
#include "optimize/problem.hpp"

namespace ispnmf::optimize {

/// The sum of a fit's penalties, in the units of the objective, as a function of the factors. Every call is
/// collective.
template <class T>
class PenaltySum {
 public:
  explicit PenaltySum(const Problem<T>& problem) : problem_(problem) {}

  double compute_value(const Factors<T>& factors) const;

  /// Adds `scale` times a majorizer of the sum at `factors` to `subproblem`. A penalty on the other factor
  /// depends on this factor through the norms of its rows.
  void add_bound(FactorKind factor_kind, const Factors<T>& factors, double scale,
                 QuadraticSubproblem<T>& subproblem) const;

 private:
  /// The sum of the penalties on one factor.
  struct FactorPenalty {
    double value = 0;
    Matrix<T> a;
    Vector<double> row_norms;      // the row norms of the other factor
    QuadraticSubproblem<T> bound;  // the majorizer, as a function of A
  };

  bool has_penalty_on(FactorKind factor_kind) const;
  FactorPenalty evaluate_factor_penalty(FactorKind factor_kind, const Factors<T>& factors,
                                        double scale) const;

  const Problem<T>& problem_;
};

/// Returns the penalty weights that also apply to the coefficients of a new sample. The loss is `loss_unit`
/// times the objective, and the data was divided by `data_unit`.
template <class T>
CoefficientTerms compute_coefficient_terms(const Problem<T>& problem, double loss_unit, double data_unit);

}  // namespace ispnmf::optimize
