#include "optimize/penalty_sum.hpp"

#include <algorithm>

#include "optimize/loss_table.hpp"
#include "optimize/penalty_table.hpp"

namespace ispnmf::optimize {

template <class T>
bool PenaltySum<T>::has_penalty_on(FactorKind factor_kind) const {
  return std::ranges::any_of(problem_.options.penalties, [&](const auto& penalty_weight) {
    return find_penalty(penalty_weight.first).factor_kind == factor_kind;
  });
}

template <class T>
PenaltySum<T>::FactorPenalty PenaltySum<T>::evaluate_factor_penalty(FactorKind factor_kind,
                                                                    const Factors<T>& factors,
                                                                    double scale) const {
  const matrix::DataMatrix<T>& x = problem_.x;
  FactorPenalty factor_penalty;
  factor_penalty.row_norms = compute_row_norms<T>(x, factors, get_opposite_factor(factor_kind));
  factor_penalty.a =
      factor_penalty.row_norms.template cast<T>().asDiagonal() * get_local_factor(x, factors, factor_kind);
  for (const auto& [name, weight] : problem_.options.penalties) {
    const PenaltyEntry<T>& entry = find_penalty<T>(name);
    if (entry.factor_kind != factor_kind) continue;
    QuadraticSubproblem<T> bound;
    factor_penalty.value += entry.evaluate_penalty({x, factor_kind, weight, problem_.classes, problem_.graph,
                                                    problem_.options.parameters},
                                                   factor_penalty.a, bound) *
                            scale / problem_.total_scatter;
    factor_penalty.bound += bound;
  }
  factor_penalty.bound.gram *= scale / problem_.total_scatter;
  for (Matrix<T>* term : {&factor_penalty.bound.negative_gradient_part.modify_on_host(),
                          &factor_penalty.bound.positive_gradient_part.modify_on_host()})
    *term *= static_cast<T>(scale / problem_.total_scatter);
  factor_penalty.bound.shift *= static_cast<T>(scale / problem_.total_scatter);
  return factor_penalty;
}

template <class T>
double PenaltySum<T>::compute_value(const Factors<T>& factors) const {
  double total_value = 0;
  for (const FactorKind factor_kind : {FactorKind::kH, FactorKind::kW})
    total_value += has_penalty_on(factor_kind) ? evaluate_factor_penalty(factor_kind, factors, 1).value : 0;
  return total_value;
}

template <class T>
void PenaltySum<T>::add_bound(FactorKind factor_kind, const Factors<T>& factors, double scale,
                              QuadraticSubproblem<T>& subproblem) const {
  if (problem_.options.penalties.empty()) return;  // the factors stay on the device
  const auto local_factor = get_local_factor(problem_.x, factors, factor_kind);
  if (has_penalty_on(factor_kind)) {
    // With A = S f, the terms of the bound are scaled by S. The shift must be equal for all rows, so use the
    // maximum.
    FactorPenalty factor_penalty = evaluate_factor_penalty(factor_kind, factors, scale);
    QuadraticSubproblem<T>& bound = factor_penalty.bound;
    const Vector<T> row_scales = factor_penalty.row_norms.template cast<T>();
    if (bound.gram.size() > 0)
      bound.gram = factor_penalty.row_norms.asDiagonal() * bound.gram * factor_penalty.row_norms.asDiagonal();
    for (Matrix<T>* term :
         {&bound.negative_gradient_part.modify_on_host(), &bound.positive_gradient_part.modify_on_host()}) {
      if (term->rows() > 0) *term = row_scales.asDiagonal() * *term;
    }
    if (bound.shift.size() > 0) {
      const T max_squared_scale = row_scales.cwiseAbs2().maxCoeff();
      accumulate_term(bound.negative_gradient_part,
                      (max_squared_scale - row_scales.array().square()).matrix().asDiagonal() * local_factor *
                          bound.shift.asDiagonal());
      bound.shift *= max_squared_scale;
    }
    subproblem += bound;
  }
  if (has_penalty_on(get_opposite_factor(factor_kind))) {
    // Every penalty is concave in the squared norms s_k^2 of this factor's rows, so its tangent in s_k^2
    // majorizes it.
    const FactorPenalty factor_penalty =
        evaluate_factor_penalty(get_opposite_factor(factor_kind), factors, scale);
    const Vector<double> virial = problem_.x.get_comm().reduce_sum(
        Vector<double>(factor_penalty.bound.compute_gradient(factor_penalty.a)
                           .cwiseProduct(factor_penalty.a)
                           .template cast<double>()
                           .rowwise()
                           .sum()));
    const Vector<double> curvature =
        (factor_penalty.row_norms.array() > 0)
            .select(virial.cwiseQuotient(factor_penalty.row_norms.cwiseAbs2()), 0);
    accumulate_term(subproblem.gram, Matrix<double>(curvature.cwiseMax(0).asDiagonal()));
    if (curvature.minCoeff() < 0)
      subproblem.negative_gradient_part.modify_on_host() -=
          curvature.cwiseMin(0).cast<T>().asDiagonal() * local_factor;
  }
}

template <class T>
CoefficientTerms compute_coefficient_terms(const Problem<T>& problem, double loss_unit, double data_unit) {
  const FitOptions& options = problem.options;
  const auto get_scaled_weight = [&](const char* name) {
    return options.penalties.contains(name) ? options.penalties.at(name) * loss_unit / problem.total_scatter
                                            : 0;
  };
  const auto sample_count = static_cast<double>(problem.x.get_sample_count());
  const double beta = find_loss(options.loss).beta;
  // The loss scales as `data_unit` to the power beta.
  return {.slope = get_scaled_weight("l1-h") * std::sqrt(problem.x.get_squared_norm() / sample_count) *
                   std::pow(data_unit, beta - 1),
          .ridge = 2 * get_scaled_weight("l2") * std::pow(data_unit, beta - 2)};
}

template CoefficientTerms compute_coefficient_terms(const Problem<float>&, double, double);
template CoefficientTerms compute_coefficient_terms(const Problem<double>&, double, double);
template class PenaltySum<float>;
template class PenaltySum<double>;

}  // namespace ispnmf::optimize
