

#include "optimize/loss_table.hpp"

namespace ispnmf::optimize {
namespace {

template <class T>
class EntrywiseLoss final : public Loss<T> {
 public:
  explicit EntrywiseLoss(const Problem<T>& problem)
      : x_(problem.x),
        beta_(static_cast<T>(find_loss(problem.options.loss).beta)),
        is_unweighted_kl_(beta_ == 1 && problem.weights == nullptr &&
                          problem.options.missing != Missing::kAbsent),
        uses_stored_only_(x_.get_local_block().is_sparse &&
                          (is_unweighted_kl_ || problem.options.missing == Missing::kAbsent)),
        weights_(problem.weights != nullptr ? std::span<const T>(problem.weights->values)
                                            : std::span<const T>()) {
    // For every beta, the optimal constant is the weighted mean, which one multiplicative update with
    // exponent 1 computes.
    Factors<T> constant_factors{Matrix<T>::Ones(1, x_.get_feature_count()),
                                Matrix<T>::Ones(1, x_.get_local_samples().count)};
    const QuadraticSubproblem<T> gradient_parts =
        EntrywiseLoss::build_subproblem(FactorKind::kW, constant_factors);
    const Matrix<T>& positive_part = gradient_parts.positive_gradient_part.read_on_host();
    slice_columns(constant_factors.wt.modify_on_host(), x_.get_local_features()) =
        (positive_part.array() > 0)
            .select(gradient_parts.negative_gradient_part.read_on_host().cwiseQuotient(positive_part), 0);
    x_.all_gather_features(constant_factors.wt);
    baseline_ = compute_loss_sums(constant_factors).loss;
    constant_factors.wt.modify_on_host() *= 2;
    baseline_ = std::max(
        baseline_,
        1e-6 * compute_loss_sums(constant_factors).loss);  // the lower bound handles identical samples
    constant_factors.wt.modify_on_host().setZero();
    squared_norm_ = compute_loss_sums(constant_factors).squared_error;
  }

  QuadraticSubproblem<T> build_subproblem(FactorKind factor_kind, const Factors<T>& factors) override {
    const bool is_for_h = factor_kind == FactorKind::kH;
    const Index rank = factors.h.get_row_count();
    const Index column_count = (is_for_h ? factors.h : factors.wt).get_column_count();
    QuadraticSubproblem<T> subproblem;
    MirroredMatrix<T>& negative_part = subproblem.negative_gradient_part;
    MirroredMatrix<T>& positive_part = subproblem.positive_gradient_part;
    backend::get_operations<T>().compute_loss_gradient(
        get_divergence(), factors.wt.read_on_device(), factors.h.read_on_device(), is_for_h,
        {negative_part.allocate_on_device(rank, column_count),
         positive_part.allocate_on_device(is_unweighted_kl_ ? 0 : rank, column_count)});
    if (!is_for_h) x_.reduce_scatter_features(negative_part);
    if (is_unweighted_kl_) {
      positive_part = backend::replicate_column<T>(
          compute_row_sums<T>(x_, factors, get_opposite_factor(factor_kind)).template cast<T>(),
          negative_part.get_column_count());
    } else if (!is_for_h) {
      x_.reduce_scatter_features(positive_part);
    }
    return subproblem;
  }

  double evaluate_loss(Factors<T>& factors, bool /*is_h_unchanged*/) override {
    const kernels::LossSums sums = compute_loss_sums(factors);
    factors.relative_error = std::sqrt(sums.squared_error / squared_norm_);
    return sums.loss;
  }

  double get_baseline_loss() const override { return baseline_; }

 private:
  backend::Divergence<T> get_divergence() const {
    return {x_.get_device_view(), weights_.get_data(), beta_, uses_stored_only_};
  }

  kernels::LossSums compute_loss_sums(const Factors<T>& factors) const {
    const parallel::Communicator& comm = x_.get_comm();
    const kernels::LossSums local_sums = backend::get_operations<T>().compute_loss(
        get_divergence(), factors.wt.read_on_device(), factors.h.read_on_device());
    const std::vector<double> global_sums = comm.reduce_sum(std::vector{
        local_sums.loss, local_sums.squared_error, local_sums.model_sum, local_sums.model_square_sum});
    kernels::LossSums total_sums{global_sums[0], global_sums[1]};
    if (uses_stored_only_ && is_unweighted_kl_) {
      // Where x is 0, KL is v and the squared error is v^2. Sum both over all entries, and subtract the
      // stored entries.
      total_sums.loss += compute_row_sums<T>(x_, factors, FactorKind::kW)
                             .dot(compute_row_sums<T>(x_, factors, FactorKind::kH)) -
                         global_sums[2];
      total_sums.squared_error += std::max(
          0.0, matrix::compute_distributed_gram<T>(x_, factors.wt)
                       .cwiseProduct(comm.reduce_sum(backend::compute_gram(factors.h.read_on_device())))
                       .sum() -
                   global_sums[3]);
    }
    total_sums.loss = std::max(total_sums.loss, 0.0);
    return total_sums;
  }

  const matrix::DataMatrix<T>& x_;
  T beta_;
  bool is_unweighted_kl_;
  bool uses_stored_only_;
  backend::UploadedArray<T> weights_;
  double baseline_ = 1;
  double squared_norm_ = 1;  // the weighted |X|^2
};

}  // namespace

template <class T>
std::unique_ptr<Loss<T>> create_entrywise_loss(const Problem<T>& problem) {
  return std::make_unique<EntrywiseLoss<T>>(problem);
}

template std::unique_ptr<Loss<float>> create_entrywise_loss(const Problem<float>&);
template std::unique_ptr<Loss<double>> create_entrywise_loss(const Problem<double>&);

}  // namespace ispnmf::optimize
