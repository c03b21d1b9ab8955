#include "analysis/held_out.hpp"

#include "core/grouping.hpp"
#include "core/random.hpp"
#include "models/initialization.hpp"
#include "optimize/rules/hals.hpp"
#include "optimize/rules/multiplicative.hpp"
#include "optimize/solvers/extrapolated.hpp"

namespace ispnmf::analysis {
namespace {

using optimize::FactorKind;

/// The local columns of one factor, grouped by fold.
class FoldColumns {
 public:
  FoldColumns(const std::vector<std::int32_t>& folds, Index fold_count)
      : grouping_(folds, fold_count), uploaded_indices_(grouping_.get_sorted_indices()) {}

  /// Returns the columns of `source` that belong to `fold`. Both are on the device.
  template <class T>
  MirroredMatrix<T> gather_fold(kernels::View<const T> source, Index fold) const {
    return backend::gather_columns(source, get_indices(fold), std::ssize(grouping_[fold]));
  }

  template <class T>
  void scatter_fold(const MirroredMatrix<T>& columns, Index fold, kernels::View<T> destination) const {
    backend::get_operations<T>().scatter_columns(columns.read_on_device(), get_indices(fold), destination);
  }

 private:
  const Index* get_indices(Index fold) const {
    return uploaded_indices_.get_data() + grouping_.get_group_offsets()[fold];
  }

  Grouping grouping_;
  backend::UploadedArray<Index> uploaded_indices_;
};

/// Holds the fold assignments of the local samples and of all features.
struct FoldMask {
  template <class T>
  FoldMask(const matrix::DataMatrix<T>& x, const Folds& folds)
      : fold_count(folds.get_fold_count()),
        feature_folds(folds.assign_folds(FactorKind::kW, {0, x.get_feature_count()})),
        sample_folds(folds.assign_folds(FactorKind::kH, x.get_local_samples())),
        local_features(folds.assign_folds(FactorKind::kW, x.get_local_features()), fold_count),
        local_samples(sample_folds, fold_count) {}

  const FoldColumns& get_columns(FactorKind factor_kind) const {
    return factor_kind == FactorKind::kH ? local_samples : local_features;
  }

  Index fold_count;
  std::vector<std::int32_t> feature_folds;
  std::vector<std::int32_t> sample_folds;
  FoldColumns local_features;
  FoldColumns local_samples;
};

/// Returns, concatenated by fold, the Gram matrix of a factor's columns in that fold if `is_quadratic`, and
/// otherwise their sum. Collective.
template <class T>
Matrix<double> compute_fold_moments(const parallel::Communicator& comm, const FoldMask& mask,
                                    FactorKind factor_kind, kernels::View<const T> local_factor,
                                    bool is_quadratic) {
  const Index block_width = is_quadratic ? local_factor.row_count : 1;
  Matrix<double> moments(local_factor.row_count, mask.fold_count * block_width);
  for (Index fold = 0; fold < mask.fold_count; ++fold) {
    const MirroredMatrix<T> fold_columns = mask.get_columns(factor_kind).gather_fold(local_factor, fold);
    slice_columns(moments, {fold * block_width, block_width}) =
        is_quadratic ? backend::compute_gram(fold_columns.read_on_device())
                     : Matrix<double>(backend::compute_row_sums(fold_columns.read_on_device()));
  }
  return comm.reduce_sum(std::move(moments));
}

/// Returns the weight with which held-out entries count as zeros. In very sparse data a component may depend
/// on one feature; if that entry is held out, a weight of 0 would leave the coefficient unbounded.
template <class T>
double compute_held_out_zero_weight(const matrix::DataMatrix<T>& x) {
  const double density = static_cast<double>(x.get_nonzero_count()) /
                         static_cast<double>(x.get_feature_count()) /
                         static_cast<double>(x.get_sample_count());
  return 0.1 * std::max(0.0, 1 - 4 * density);
}

/// Alternating updates on the loss of the training entries. That loss equals the loss of X with zeros at the
/// held-out entries, minus the contribution of those zeros: the sum of (W H)^2 / 2, or of W H for KL, which
/// is computed from the moments of the folds.
template <class T>
class MaskedUpdate final : public optimize::AlternatingUpdate<T> {
 public:
  MaskedUpdate(const optimize::Problem<T>& zeroed_problem, const FoldMask& mask)
      : x_(zeroed_problem.x),
        mask_(mask),
        is_quadratic_(optimize::find_loss(zeroed_problem.options.loss).is_quadratic),
        held_out_zero_weight_(compute_held_out_zero_weight(x_)),
        loss_(optimize::make_loss(zeroed_problem)) {}

  void update_factors(const optimize::AlternatingStepInput<T>& step_input,
                      optimize::Factors<T>& factors) override {
    factors.h = step_input.initial_h;
    update_factor(FactorKind::kH, factors, compute_factor_moments(FactorKind::kW, factors),
                  factors.h.modify_on_device());
    backend::get_operations<T>().extrapolate_columns(step_input.get_extrapolation(get_min_fraction()),
                                                     factors.h.modify_on_device());
    const Matrix<double> h_moments = compute_factor_moments(FactorKind::kH, factors);
    update_factor(FactorKind::kW, factors, h_moments,
                  factors.wt.modify_on_device().slice_columns(x_.get_local_features()));
    x_.all_gather_features(factors.wt);
    record_cost(factors, h_moments, true);
  }

  void evaluate_factors(optimize::Factors<T>& factors) override {
    record_cost(factors, compute_factor_moments(FactorKind::kH, factors), false);
  }
  double get_loss_unit() const override { return loss_->get_baseline_loss(); }
  T get_min_fraction() const override { return is_quadratic_ ? 0 : T{0.25}; }

 private:
  Matrix<double> compute_factor_moments(FactorKind factor_kind, const optimize::Factors<T>& factors) const {
    return compute_fold_moments<T>(x_.get_comm(), mask_, factor_kind,
                                   optimize::get_local_device_factor<T>(x_, factors, factor_kind),
                                   is_quadratic_);
  }

  void update_factor(FactorKind factor_kind, const optimize::Factors<T>& factors,
                     const Matrix<double>& opposite_moments, kernels::View<T> local_factor) {
    const MirroredMatrix<T> negative_gradient_part =
        loss_->build_subproblem(factor_kind, factors).negative_gradient_part;
    const Index block_width = opposite_moments.cols() / mask_.fold_count;
    for (Index fold = 0; fold < mask_.fold_count; ++fold) {
      Matrix<double> training_moments = Matrix<double>::Zero(opposite_moments.rows(), block_width);
      for (Index other_fold_index = 0; other_fold_index < mask_.fold_count; ++other_fold_index) {
        training_moments += (other_fold_index != fold ? 1 : held_out_zero_weight_) *
                            slice_columns(opposite_moments, {other_fold_index * block_width, block_width});
      }
      const FoldColumns& columns = mask_.get_columns(factor_kind);
      optimize::QuadraticSubproblem<T> subproblem{
          .negative_gradient_part = columns.gather_fold(negative_gradient_part.read_on_device(), fold)};
      MirroredMatrix<T> fold_columns = columns.gather_fold<T>(local_factor, fold);
      if (is_quadratic_) {
        subproblem.gram = std::move(training_moments);
        optimize::rules::apply_coordinate_descent(
            subproblem, optimize::choose_cycle_count<T>(x_, factor_kind, fold_columns.get_row_count()),
            fold_columns);
      } else {
        subproblem.positive_gradient_part =
            backend::replicate_column<T>(training_moments.cast<T>(), fold_columns.get_column_count());
        optimize::rules::multiply_by_gradient_ratio(subproblem, kKullbackLeibler, false, fold_columns);
      }
      columns.scatter_fold(fold_columns, fold, local_factor);
    }
  }

  void record_cost(optimize::Factors<T>& factors, const Matrix<double>& h_moments, bool is_h_unchanged) {
    const double zero_entry_loss =
        compute_factor_moments(FactorKind::kW, factors).cwiseProduct(h_moments).sum() *
        (is_quadratic_ ? 0.5 : 1) * (1 - held_out_zero_weight_);
    factors.cost =
        std::max(loss_->evaluate_loss(factors, is_h_unchanged) - zero_entry_loss, 0.0) / get_loss_unit();
    factors.relative_error = std::sqrt(factors.cost);
  }

  const matrix::DataMatrix<T>& x_;
  const FoldMask& mask_;
  bool is_quadratic_;
  double held_out_zero_weight_;
  std::unique_ptr<optimize::Loss<T>> loss_;
};

template <class T>
matrix::ColumnBlock<T> zero_held_out_entries(matrix::ColumnBlock<T> samples, const FoldMask& mask) {
  for (Index j = 0; j < samples.get_column_count(); ++j) {
    T* entry = samples.get_column_values(j).data();
    samples.for_each_entry(j, [&](Index feature_index, T value) {
      *entry++ = mask.feature_folds[feature_index] == mask.sample_folds[j] ? 0 : value;
    });
  }
  return samples;
}

/// Returns |X - W H|^2 over the held-out entries, in expanded form and double precision. Collective.
template <class T>
double compute_held_out_residual(const matrix::DataMatrix<T>& x, const FoldMask& mask,
                                 const optimize::Factors<T>& factors) {
  const optimize::Factors<double> double_factors{factors.wt.read_on_host().template cast<double>(),
                                                 factors.h.read_on_host().template cast<double>()};
  const Matrix<double>& wt = double_factors.wt.read_on_host();
  const Matrix<double>& h = double_factors.h.read_on_host();
  const double stored_entry_sum =
      parallel::run_parallel_reduce(h.cols(), x.get_local_block().get_grain_size(), [&](Range sample_range) {
        double sum = 0;
        for (Index j = sample_range.first; j < sample_range.end(); ++j) {
          x.get_local_block().for_each_entry(j, [&](Index feature_index, double value) {
            if (mask.feature_folds[feature_index] == mask.sample_folds[j])
              sum += value * (value - 2 * wt.col(feature_index).dot(h.col(j)));
          });
        }
        return sum;
      });
  const Matrix<double> w_moments = compute_fold_moments<double>(
      x.get_comm(), mask, FactorKind::kW,
      double_factors.wt.read_on_device().slice_columns(x.get_local_features()), true);
  const Matrix<double> h_moments = compute_fold_moments<double>(x.get_comm(), mask, FactorKind::kH,
                                                                double_factors.h.read_on_device(), true);
  return std::max(0.0, x.get_comm().reduce_sum(stored_entry_sum) + w_moments.cwiseProduct(h_moments).sum());
}

/// Minimizes the objective of `update` from a random initialization. Collective and resumable.
template <class T>
optimize::Factors<T> fit_training_entries(const optimize::Problem<T>& problem,
                                          optimize::AlternatingUpdate<T>& update, Observer& observer) {
  optimize::Factors<T> factors;
  History history;
  CheckpointScope checkpoint_scope(observer, "held_out");
  factors.register_checkpoint_variables(checkpoint_scope);
  optimize::register_checkpoint_variables(checkpoint_scope, history);
  optimize::ExtrapolatedSolver<T> solver(update, factors, observer, "held_out/solver");
  if (factors.wt.get_value_count() == 0) factors = models::initialize_factors(problem, {}, observer);
  optimize::minimize_objective(solver, {problem.options.max_iter, problem.options.tol.value()}, history,
                               observer);
  optimize::normalize_basis(problem.x, factors);
  return factors;
}

}  // namespace

Folds::Folds(Index feature_count, Index sample_count, std::uint64_t seed)
    : fold_count_(std::min<Index>({10, feature_count, sample_count})), seed_(seed) {}

std::vector<std::int32_t> Folds::assign_folds(FactorKind factor_kind, Range items) const {
  const Random rng(seed_, RandomStreamId::kHeldOut);
  std::vector<std::int32_t> folds;
  for (Index item_index = items.first; item_index < items.end(); ++item_index) {
    const Index fold_offset =
        rng.draw_index(fold_count_, item_index / fold_count_, static_cast<Index>(factor_kind));
    folds.push_back(static_cast<std::int32_t>((item_index + fold_offset) % fold_count_));
  }
  return folds;
}

template <class T>
HeldOutFit<T> fit_with_held_out_entries(const matrix::DataMatrix<T>& x, const FitOptions& options,
                                        Observer& observer) {
  const FoldMask mask(x, Folds(x.get_feature_count(), x.get_sample_count(), options.seed));
  const matrix::DataMatrix<T> zeroed_x(x.get_comm(), zero_held_out_entries(x.get_local_block(), mask));
  const optimize::Problem<T> problem{zeroed_x, options, zeroed_x.get_squared_norm(), x.get_sample_count()};
  MaskedUpdate<T> masked_update(problem, mask);
  optimize::Factors<T> factors = fit_training_entries(problem, masked_update, observer);

  const double held_out_squared_error = compute_held_out_residual(x, mask, factors);
  const double training_squared_error =
      std::max(0.0, x.compute_residual(factors.wt, factors.h) - held_out_squared_error);
  // In a small or very sparse matrix, all held-out entries may be zero.
  const double held_out_squared_norm = x.get_squared_norm() - zeroed_x.get_squared_norm();
  const double reference_squared_norm = held_out_squared_norm > 1e-12 * x.get_squared_norm()
                                            ? held_out_squared_norm
                                            : x.get_squared_norm() / static_cast<double>(mask.fold_count);
  return {std::move(factors.wt.modify_on_host()), std::move(factors.h.modify_on_host()),
          std::sqrt(held_out_squared_error / reference_squared_norm),
          std::sqrt(training_squared_error / zeroed_x.get_squared_norm())};
}

template <class T>
HeldOutFit<T> fit_with_held_out_weights(const matrix::DataMatrix<T>& x, const matrix::ColumnBlock<T>* weights,
                                        const FitOptions& options, Observer& observer) {
  const FoldMask mask(x, Folds(x.get_feature_count(), x.get_sample_count(), options.seed));
  const matrix::ColumnBlock<T>& samples = x.get_local_block();
  const auto get_weight = [&](Index entry_index) {
    return weights != nullptr ? weights->values[entry_index] : T{1};
  };
  matrix::ColumnBlock<T> training_weights{
      samples.feature_count, false, samples.column_offsets, Buffer<T>(samples.values.size()), {}};
  for (Index j = 0, entry_index = 0; j < samples.get_column_count(); ++j) {
    samples.for_each_entry(j, [&](Index feature_index, T /*value*/) {
      const bool is_held_out = mask.feature_folds[feature_index] == mask.sample_folds[j];
      training_weights.values[entry_index] = is_held_out ? 0 : get_weight(entry_index);
      ++entry_index;
    });
  }
  const optimize::Problem<T> problem{x, options, x.get_squared_norm(), x.get_sample_count(),
                                     &training_weights};
  optimize::BlockCoordinateUpdate<T> update(problem, observer);
  optimize::Factors<T> factors = fit_training_entries(problem, update, observer);

  // The weighted squares of the held-out residuals, of the held-out entries, and of all entries.
  Vector<double> sums = Vector<double>::Zero(3);
  for (Index j = 0, entry_index = 0; j < samples.get_column_count(); ++j) {
    samples.for_each_entry(j, [&](Index feature_index, double value) {
      const double weight = get_weight(entry_index++);
      sums[2] += weight * value * value;
      if (mask.feature_folds[feature_index] != mask.sample_folds[j]) return;
      const double residual =
          value - factors.wt.read_on_host().col(feature_index).dot(factors.h.read_on_host().col(j));
      sums[0] += weight * residual * residual;
      sums[1] += weight * value * value;
    });
  }
  sums = x.get_comm().reduce_sum(std::move(sums));
  const double reference_squared_norm =
      sums[1] > 1e-12 * sums[2] ? sums[1] : sums[2] / static_cast<double>(mask.fold_count);
  return {std::move(factors.wt.modify_on_host()), std::move(factors.h.modify_on_host()),
          std::sqrt(sums[0] / reference_squared_norm), factors.relative_error};
}

template HeldOutFit<float> fit_with_held_out_weights(const matrix::DataMatrix<float>&,
                                                     const matrix::ColumnBlock<float>*, const FitOptions&,
                                                     Observer&);
template HeldOutFit<double> fit_with_held_out_weights(const matrix::DataMatrix<double>&,
                                                      const matrix::ColumnBlock<double>*, const FitOptions&,
                                                      Observer&);
template HeldOutFit<float> fit_with_held_out_entries(const matrix::DataMatrix<float>&, const FitOptions&,
                                                     Observer&);
template HeldOutFit<double> fit_with_held_out_entries(const matrix::DataMatrix<double>&, const FitOptions&,
                                                      Observer&);

}  // namespace ispnmf::analysis
