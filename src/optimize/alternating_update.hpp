#pragma once

#include <functional>
#include <memory>

#include "optimize/loss_table.hpp"
#include "optimize/penalty_sum.hpp"
#include "optimize/rules/rule.hpp"

namespace ispnmf::optimize {

/// An additional term for the update of H, in the units of the objective: g_j'(h_j - v_j) + d_j |h_j - v_j|^2
/// / 2, where v is H before the update.
template <class T>
struct ProximalTerm {
  const MirroredMatrix<T>& gradient;
  const MirroredMatrix<T>& curvature;  ///< one row
  double gradient_weight;
  double curvature_weight;
};

/// Replacements for the two sums over all processes in a step, through which the caller adds its own values
/// to those collectives. An update calls both, in this order and after H is final, or neither.
struct SharedReductions {
  std::function<Matrix<double>(const Matrix<double>&)> reduce_gram;
  std::function<double(double)> reduce_scalar;
};

template <class T>
struct AlternatingStepInput {
  const MirroredMatrix<T>& initial_h;  ///< the value of H before the update
  const ProximalTerm<T>* proximal_term = nullptr;

  /// If not null, the new H is extrapolated from this previous value before the update of W, and replaces it.
  MirroredMatrix<T>* previous_h = nullptr;
  T momentum = 0;

  /// If not empty, the factor that then multiplies each row of H and `previous_h`. The columns of W are
  /// divided by it.
  Vector<T> row_scale_factors = {};

  const SharedReductions* shared_reductions = nullptr;

  backend::Extrapolation<T> get_extrapolation(T min_fraction) const {
    if (previous_h == nullptr) return {};
    return {previous_h->modify_on_device(), momentum, min_fraction, false,
            backend::get_span(row_scale_factors)};
  }
};

/// Updates H and then W, for the loss and the penalties. The solvers add momentum, the structure term and
/// safeguards. Every call is collective.
template <class T>
class AlternatingUpdate {
 public:
  virtual ~AlternatingUpdate() = default;

  /// Starts from `factors.wt` and `step_input.initial_h`, and sets `factors`, including the cost and the
  /// error.
  virtual void update_factors(const AlternatingStepInput<T>& step_input, Factors<T>& factors) = 0;

  /// Sets the cost and the relative error of `factors`.
  virtual void evaluate_factors(Factors<T>& factors) = 0;

  /// Returns the factor that converts the objective to the units of the loss.
  virtual double get_loss_unit() const = 0;

  /// Returns the smallest fraction of its value to which extrapolation may reduce an entry. It is positive
  /// only for rules that cannot change a zero.
  virtual T get_min_fraction() const { return 0; }
  virtual bool has_signed_basis() const { return false; }
};

/// Returns the number of coordinate-descent cycles per update. A cycle costs r / (entries per column) times
/// as much as a product with X, so cheaper cycles are repeated more often.
template <class T>
int choose_cycle_count(const matrix::DistributedMatrix<T>& x, FactorKind factor_kind, Index rank) {
  const Index column_count = factor_kind == FactorKind::kH ? x.get_sample_count() : x.get_feature_count();
  return static_cast<int>(std::clamp<Index>(1 + x.get_nonzero_count() / (column_count * rank * 4), 2, 6));
}

/// Creates HALS for the Frobenius loss without penalties, which reads X once per step. The cost is (|X - W
/// H|^2 + offset) / scale.
template <class T>
std::unique_ptr<AlternatingUpdate<T>> create_fused_hals(const matrix::DistributedMatrix<T>& x, double scale,
                                                        double offset = 0);

/// Supports every loss, penalty and rule: each update builds its complete subproblem and passes it to the
/// rule.
template <class T>
class BlockCoordinateUpdate final : public AlternatingUpdate<T> {
 public:
  BlockCoordinateUpdate(const Problem<T>& problem, Observer& observer);

  void update_factors(const AlternatingStepInput<T>& step_input, Factors<T>& factors) override;
  void evaluate_factors(Factors<T>& factors) override { evaluate_factors(factors, false); }
  double get_loss_unit() const override { return loss_->get_baseline_loss(); }
  T get_min_fraction() const override;
  bool has_signed_basis() const override { return problem_.has_signed_basis; }

  // The parts of a step, for solvers that update H themselves.

  /// Returns the subproblem of one factor, for the objective multiplied by `get_loss_unit()`.
  QuadraticSubproblem<T> build_subproblem(FactorKind factor_kind, const Factors<T>& factors);
  rules::UpdateContext make_update_context(FactorKind factor_kind, Index rank);
  void update_w(Factors<T>& factors);

 private:
  void add_proximal_term(const ProximalTerm<T>& proximal_term, const Matrix<T>& h,
                         QuadraticSubproblem<T>& subproblem) const;
  void evaluate_factors(Factors<T>& factors, bool is_h_unchanged);

  const Problem<T>& problem_;
  std::unique_ptr<Loss<T>> loss_;
  PenaltySum<T> penalties_;
  std::vector<Index> free_columns_;
  std::vector<double> step_sizes_{-1, -1};  // indexed by FactorKind; -1 unless the rule has a step size
  CheckpointScope checkpoint_scope_;
};

}  // namespace ispnmf::optimize
