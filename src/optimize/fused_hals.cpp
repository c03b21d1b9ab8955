#include "optimize/fused_hals.hpp"

namespace ispnmf::optimize {

template <class T>
void FusedHals<T>::update_factors(const AlternatingStepInput<T>& step_input, Factors<T>& factors) {
  const Index rank = factors.wt.get_row_count();
  const ProximalTerm<T>* proximal_term = step_input.proximal_term;
  // The bound of a proximal term is loose, so more than two cycles do not improve the true objective.
  const auto count_cycles = [&](FactorKind factor_kind) {
    return proximal_term != nullptr ? 2 : choose_cycle_count(x_, factor_kind, rank);
  };
  backend::HalsStep<T> step{{},
                            count_cycles(FactorKind::kH),
                            step_input.initial_h.read_on_device(),
                            step_input.get_extrapolation(0)};
  if (proximal_term != nullptr) {
    step.gradient = proximal_term->gradient.read_on_device();
    step.curvature = proximal_term->curvature.read_on_device().data;
    step.gradient_weight = static_cast<T>(proximal_term->gradient_weight * get_loss_unit());
    step.curvature_weight = static_cast<T>(proximal_term->curvature_weight * get_loss_unit());
  }
  matrix::Moments<T> moments = update_h(step_input, step, factors);
  const SharedReductions& reductions =
      step_input.shared_reductions != nullptr ? *step_input.shared_reductions : plain_reductions_;
  moments.gram = reductions.reduce_gram(moments.gram);

  if (step_input.row_scale_factors.size() > 0)
    backend::scale_rows(step_input.row_scale_factors.cwiseInverse(), factors.wt);
  backend::get_operations<T>().update_hals(
      backend::get_span(moments.gram), moments.cross_product.read_on_device(), nullptr,
      count_cycles(FactorKind::kW), factors.wt.modify_on_device().slice_columns(x_.get_local_features()));
  x_.all_gather_features(factors.wt);
  record_cost(moments, reductions, factors);
}

template <class T>
void FusedHals<T>::evaluate_factors(Factors<T>& factors) {
  record_cost(x_.compute_moments(factors.h), plain_reductions_, factors);
}

template <class T>
matrix::Moments<T> FusedHals<T>::update_h(const AlternatingStepInput<T>& /*step_input*/,
                                          backend::HalsStep<T> step, Factors<T>& factors) {
  // If W'W takes less time than a collective, every process computes all of it.
  constexpr Index kMaxReplicatedProductCount = Index{1} << 22;
  const MirroredMatrix<T>& wt = factors.wt;
  const Matrix<double> gram = wt.get_value_count() * wt.get_row_count() <= kMaxReplicatedProductCount
                                  ? backend::compute_gram(wt.read_on_device())
                                  : matrix::compute_distributed_gram(x_, wt);
  step.gram = backend::get_span(gram);
  return x_.update_hals_and_compute_moments(
      wt, step, factors.h.allocate_on_device(wt.get_row_count(), step.initial_h.column_count));
}

template <class T>
void FusedHals<T>::record_cost(const matrix::Moments<T>& moments, const SharedReductions& reductions,
                               Factors<T>& factors) const {
  const double residual =
      compute_residual_from_moments(x_, moments, factors, reductions.reduce_scalar) + offset_;
  factors.cost = residual / scale_;
  factors.relative_error = std::sqrt(residual / (x_.get_squared_norm() + offset_));
}

template <class T>
std::unique_ptr<AlternatingUpdate<T>> create_fused_hals(const matrix::DistributedMatrix<T>& x, double scale,
                                                        double offset) {
  return std::make_unique<FusedHals<T>>(x, scale, offset);
}

template class FusedHals<float>;
template class FusedHals<double>;
template std::unique_ptr<AlternatingUpdate<float>> create_fused_hals(const matrix::DistributedMatrix<float>&,
                                                                     double, double);
template std::unique_ptr<AlternatingUpdate<double>> create_fused_hals(
    const matrix::DistributedMatrix<double>&, double, double);

}  // namespace ispnmf::optimize
