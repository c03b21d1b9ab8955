#include "optimize/loss.hpp"

namespace ispnmf::optimize {
namespace {

template <class T>
class FrobeniusLoss final : public Loss<T> {
 public:
  explicit FrobeniusLoss(const Problem<T>& problem) : x_(problem.x), scatter_(problem.total_scatter) {}

  QuadraticSubproblem<T> build_subproblem(FactorKind factor_kind, const Factors<T>& factors) override {
    if (factor_kind == FactorKind::kH)
      return {.gram = matrix::compute_distributed_gram<T>(x_, factors.wt),
              .negative_gradient_part = x_.compute_projection(factors.wt)};
    moments_ = x_.compute_moments(factors.h);
    return {.gram = moments_.gram, .negative_gradient_part = moments_.cross_product};
  }

  double evaluate_loss(Factors<T>& factors, bool is_h_unchanged) override {
    if (!is_h_unchanged) moments_ = x_.compute_moments(factors.h);
    const double residual = compute_residual_from_moments<T>(
        x_, moments_, factors, [&](double value) { return x_.get_comm().reduce_sum(value); });
    factors.relative_error = std::sqrt(residual / x_.get_squared_norm());
    return residual / 2;
  }

  double get_baseline_loss() const override { return scatter_ / 2; }

 private:
  const matrix::DataMatrix<T>& x_;
  double scatter_;
  matrix::Moments<T> moments_;
};

}  // namespace

template <class T>
std::unique_ptr<Loss<T>> create_frobenius_loss(const Problem<T>& problem) {
  if (problem.weights != nullptr || problem.options.missing != Missing::kNone)
    return create_entrywise_loss(problem);
  return std::make_unique<FrobeniusLoss<T>>(problem);
}

template <class T>
double compute_residual_from_moments(const matrix::DistributedMatrix<T>& x, const matrix::Moments<T>& moments,
                                     const Factors<T>& factors,
                                     const std::function<double(double)>& reduce_sum) {
  // |X - W H|^2 = |X|^2 + <W'W, H H'> - 2 <W', H X'>
  const kernels::View<const T> local_wt = get_local_device_factor(x, factors, FactorKind::kW);
  const double local_terms = backend::compute_gram(local_wt).cwiseProduct(moments.gram).sum() -
                             2 * backend::get_operations<T>().compute_inner_product(
                                     local_wt, moments.cross_product.read_on_device());
  const double residual = x.get_squared_norm() + reduce_sum(local_terms);
  return has_catastrophic_cancellation<T>(residual, x.get_squared_norm())
             ? x.compute_residual(factors.wt, factors.h)
             : residual;
}

template std::unique_ptr<Loss<float>> create_frobenius_loss(const Problem<float>&);
template std::unique_ptr<Loss<double>> create_frobenius_loss(const Problem<double>&);
template double compute_residual_from_moments(const matrix::DistributedMatrix<float>&,
                                              const matrix::Moments<float>&, const Factors<float>&,
                                              const std::function<double(double)>&);
template double compute_residual_from_moments(const matrix::DistributedMatrix<double>&,
                                              const matrix::Moments<double>&, const Factors<double>&,
                                              const std::function<double(double)>&);

}  // namespace ispnmf::optimize
