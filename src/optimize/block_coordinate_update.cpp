#include <algorithm>

#include "optimize/alternating_update.hpp"
#include "optimize/solver_table.hpp"

namespace ispnmf::optimize {

template <class T>
BlockCoordinateUpdate<T>::BlockCoordinateUpdate(const Problem<T>& problem, Observer& observer)
    : problem_(problem),
      loss_(make_loss(problem)),
      penalties_(problem),
      checkpoint_scope_(observer, "rules") {
  const FitOptions& options = problem.options;
  for (Index k = 0; k < options.rank; ++k) {
    if (!std::ranges::contains(options.fix_w, k)) free_columns_.push_back(k);
  }
  checkpoint_scope_.register_replicated("steps", step_sizes_);
}

template <class T>
T BlockCoordinateUpdate<T>::get_min_fraction() const {
  return find_solver(problem_.options.solver).has_trait(kMultiplicative) ? T{0.25} : T{0};
}

template <class T>
QuadraticSubproblem<T> BlockCoordinateUpdate<T>::build_subproblem(FactorKind factor_kind,
                                                                  const Factors<T>& factors) {
  QuadraticSubproblem<T> subproblem = loss_->build_subproblem(factor_kind, factors);
  penalties_.add_bound(factor_kind, factors, get_loss_unit(), subproblem);
  return subproblem;
}

template <class T>
rules::UpdateContext BlockCoordinateUpdate<T>::make_update_context(FactorKind factor_kind, Index rank) {
  const matrix::DataMatrix<T>& x = problem_.x;
  return {problem_.options,
          factor_kind,
          factor_kind == FactorKind::kH ? x.get_local_samples() : x.get_local_features(),
          factor_kind == FactorKind::kH ? problem_.input_sample_count : x.get_feature_count(),
          choose_cycle_count<T>(x, factor_kind, rank),
          [&x](Vector<double> values) { return x.get_comm().reduce_sum(std::move(values)); },
          [&x](double value) { return x.get_comm().reduce_max(value); },
          step_sizes_[static_cast<int>(factor_kind)]};
}

template <class T>
void BlockCoordinateUpdate<T>::add_proximal_term(const ProximalTerm<T>& proximal_term, const Matrix<T>& h,
                                                 QuadraticSubproblem<T>& subproblem) const {
  const Vector<T> shift = static_cast<T>(get_loss_unit() * proximal_term.curvature_weight) *
                          proximal_term.curvature.read_on_host().transpose();
  const auto gradient =
      static_cast<T>(get_loss_unit() * proximal_term.gradient_weight) * proximal_term.gradient.read_on_host();
  if (find_loss(problem_.options.loss).beta == kKullbackLeibler) {
    // The KL rule solves this exactly if `negative_gradient_part` contains only the loss's contribution.
    subproblem += {.shift = shift, .positive_gradient_part = gradient - h * shift.asDiagonal()};
  } else {
    subproblem +=
        {.negative_gradient_part = -gradient.cwiseMin(0), .positive_gradient_part = gradient.cwiseMax(0)};
    subproblem.add_proximal_term(shift, h);
  }
}

template <class T>
void BlockCoordinateUpdate<T>::update_factors(const AlternatingStepInput<T>& step_input,
                                              Factors<T>& factors) {
  factors.h = step_input.initial_h;
  {
    QuadraticSubproblem<T> subproblem = build_subproblem(FactorKind::kH, factors);
    if (step_input.proximal_term != nullptr)
      add_proximal_term(*step_input.proximal_term, factors.h.read_on_host(), subproblem);
    select_update_rule(problem_, FactorKind::kH)(
        subproblem, make_update_context(FactorKind::kH, factors.h.get_row_count()), factors.h);
  }
  if (step_input.previous_h != nullptr)
    backend::get_operations<T>().extrapolate_columns(step_input.get_extrapolation(get_min_fraction()),
                                                     factors.h.modify_on_device());
  if (step_input.row_scale_factors.size() > 0)
    backend::scale_rows(step_input.row_scale_factors.cwiseInverse(), factors.wt);
  update_w(factors);
}

template <class T>
void BlockCoordinateUpdate<T>::update_w(Factors<T>& factors) {
  const matrix::DataMatrix<T>& x = problem_.x;
  if (!free_columns_.empty()) {
    const QuadraticSubproblem<T> subproblem = build_subproblem(FactorKind::kW, factors);
    const auto update_rule = select_update_rule(problem_, FactorKind::kW);
    const rules::UpdateContext context = make_update_context(FactorKind::kW, factors.wt.get_row_count());
    const Range local_features = x.get_local_features();
    if (problem_.options.fix_w.empty()) {
      MirroredMatrix<T> local_wt = backend::gather_columns(
          get_local_device_factor<T>(x, factors, FactorKind::kW), nullptr, local_features.count);
      update_rule(subproblem, context, local_wt);
      backend::get_operations<T>().gather_columns(
          local_wt.read_on_device(), nullptr, factors.wt.modify_on_device().slice_columns(local_features));
    } else {
      auto local_wt = slice_columns(factors.wt.modify_on_host(), local_features);
      MirroredMatrix<T> free_rows = local_wt(free_columns_, Eigen::indexing::all);
      update_rule(subproblem.restrict_to_rows(free_columns_, local_wt), context, free_rows);
      local_wt(free_columns_, Eigen::indexing::all) = free_rows.read_on_host();
    }
    x.all_gather_features(factors.wt);
  }
  evaluate_factors(factors, !free_columns_.empty());
}

template <class T>
void BlockCoordinateUpdate<T>::evaluate_factors(Factors<T>& factors, bool is_h_unchanged) {
  factors.cost = loss_->evaluate_loss(factors, is_h_unchanged) / get_loss_unit();
  factors.cost += penalties_.compute_value(factors);
}

template class BlockCoordinateUpdate<float>;
template class BlockCoordinateUpdate<double>;

}  // namespace ispnmf::optimize
