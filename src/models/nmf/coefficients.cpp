#include "models/nmf/coefficients.hpp"

#include <Eigen/Cholesky>
#include <array>

#include "cpu/operations.hpp"
#include "optimize/alternating_update.hpp"
#include "optimize/loss_table.hpp"
#include "optimize/rules/hals.hpp"
#include "optimize/rules/multiplicative.hpp"
#include "optimize/rules/pivoting.hpp"
#include "optimize/solver_table.hpp"

namespace ispnmf::models {
namespace {

constexpr Index kMultiplicativeStepCount = 40;
constexpr int kInitialCycleCount = 30;

template <class T>
using ColumnMinimizer = void (*)(const optimize::QuadraticSubproblem<T>&, Matrix<T>&);

template <class T>
optimize::Problem<T> make_problem(const preprocess::PreprocessedData<T>& data, const FitOptions& options) {
  return {data.x, options, data.x.get_squared_norm(), data.count_unfiltered_samples(),
          data.weights ? &*data.weights : nullptr};
}

/// Returns `terms` as a part of the subproblem for H, for data that was divided by `data_unit`.
template <class T>
optimize::QuadraticSubproblem<T> make_penalty_subproblem(const CoefficientTerms& terms, const Matrix<T>& wt,
                                                         Index sample_count, double beta, double data_unit) {
  const Vector<double> basis_norms = wt.template cast<double>().rowwise().norm();
  optimize::QuadraticSubproblem<T> penalty;
  if (terms.ridge > 0)
    penalty.gram = (terms.ridge * std::pow(data_unit, 2 - beta) * basis_norms.cwiseAbs2()).asDiagonal();
  if (terms.slope > 0)
    penalty.positive_gradient_part =
        (terms.slope * std::pow(data_unit, 1 - beta) * basis_norms).cast<T>().replicate(1, sample_count);
  return penalty;
}

/// Minimizes `subproblem` exactly if it is convex, and otherwise descends from `h` to a local minimum.
template <class T>
void minimize_indefinite_columns(const optimize::QuadraticSubproblem<T>& subproblem, Matrix<T>& h) {
  constexpr int kDescentCycleCount = 300;
  if (Eigen::LLT<Matrix<double>>(subproblem.gram).info() == Eigen::Success)
    return minimize_columns(subproblem, h);
  optimize::rules::apply_coordinate_descent(subproblem, kDescentCycleCount, h);
}

/// Iterates the update of H of a solver that defines its own objective, for a basis with unit column sums.
template <class T>
Matrix<T> iterate_solver_update(const optimize::Problem<T>& problem, const Matrix<T>& wt) {
  const Vector<T> inverse_sums = wt.rowwise().sum().cwiseMax(std::numeric_limits<T>::min()).cwiseInverse();
  optimize::Factors<T> factors{inverse_sums.asDiagonal() * wt,
                               Matrix<T>::Ones(wt.rows(), problem.x.get_local_samples().count)};
  Observer null_observer;
  optimize::BlockCoordinateUpdate<T> block_update(problem, null_observer);
  constexpr optimize::FactorKind kH = optimize::FactorKind::kH;
  for (Index step_index = 0; step_index < kMultiplicativeStepCount; ++step_index) {
    optimize::select_update_rule(problem, kH)(block_update.build_subproblem(kH, factors),
                                              block_update.make_update_context(kH, wt.rows()), factors.h);
  }
  return inverse_sums.asDiagonal() * factors.h.read_on_host();
}

/// Returns the Gram matrix of the columns `feature_indices` of `wt`, each multiplied by its item in `scales`.
Matrix<double> compute_scaled_gram(const Matrix<double>& wt, const std::vector<Index>& feature_indices,
                                   const std::vector<double>& scales) {
  const Matrix<double> scaled_wt = wt(Eigen::indexing::all, feature_indices) *
                                   Vector<double>::Map(scales.data(), std::ssize(scales)).asDiagonal();
  return matrix::compute_serial_gram<double>(scaled_wt);
}

/// Solves least squares with entry weights or missing entries, with one Gram matrix per sample.
template <class T>
void solve_weighted_least_squares(const optimize::Problem<T>& problem, const Matrix<T>& wt,
                                  const optimize::QuadraticSubproblem<T>& penalty,
                                  ColumnMinimizer<T> minimize_subproblem, Matrix<T>& h) {
  const Matrix<double>& double_wt = wt.template cast<double>();
  const Matrix<double> full_gram = matrix::compute_gram<double>(double_wt);
  Matrix<T> penalty_terms = Matrix<T>::Zero(h.rows(), h.cols());
  optimize::accumulate_term(penalty_terms, penalty.negative_gradient_part.read_on_host());
  optimize::accumulate_term(penalty_terms, -penalty.positive_gradient_part.read_on_host());
  const matrix::ColumnBlock<T>& x = problem.x.get_local_block();
  parallel::run_parallel_for(h.cols(), 16, [&](Range sample_range) {
    for (Index j = sample_range.first; j < sample_range.end(); ++j) {
      const T* next_weight =
          problem.weights != nullptr ? problem.weights->get_column_values(j).data() : nullptr;
      // The Gram matrix is `base_weight` W'W plus a term for each entry with another weight.
      double base_weight = problem.options.missing == Missing::kAbsent ? 0 : 1;
      if (!x.is_sparse && next_weight != nullptr &&
          2 * std::count(next_weight, next_weight + x.feature_count, T{1}) < x.feature_count)
        base_weight = 0;
      std::array<std::vector<Index>, 2> feature_indices;  // of the added and of the subtracted terms
      std::array<std::vector<double>, 2> scales;
      Vector<double> right_hand_side = penalty_terms.col(j).template cast<double>();
      x.for_each_entry(j, [&](Index feature_index, T value) {
        const double weight = next_weight != nullptr ? *next_weight++ : 1;
        right_hand_side += weight * value * double_wt.col(feature_index);
        if (weight == base_weight) return;
        const std::size_t list_index = weight > base_weight ? 0 : 1;
        feature_indices[list_index].push_back(feature_index);
        scales[list_index].push_back(std::sqrt(std::abs(weight - base_weight)));
      });
      Matrix<double> gram = base_weight * full_gram +
                            compute_scaled_gram(double_wt, feature_indices[0], scales[0]) -
                            compute_scaled_gram(double_wt, feature_indices[1], scales[1]);
      optimize::accumulate_term(gram, penalty.gram);
      Matrix<T> column = h.col(j);
      minimize_subproblem({.gram = std::move(gram), .negative_gradient_part = right_hand_side.cast<T>()},
                          column);
      h.col(j) = column;
    }
  });
}

/// Runs multiplicative updates with Nesterov momentum, which restarts for a column whose step opposes it.
template <class T>
void refine_coefficients(const optimize::Problem<T>& problem, const optimize::QuadraticSubproblem<T>& penalty,
                         optimize::Factors<T>& factors, Observer& observer) {
  for (auto column : factors.h.modify_on_host().colwise()) column = column.cwiseMax(T{0.05} * column.mean());
  Matrix<T> unextrapolated_h = factors.h.read_on_host();
  Matrix<T> momentum_step_counts = Matrix<T>::Zero(1, unextrapolated_h.cols());
  Index step_index = 0;
  CheckpointScope checkpoint_scope(observer, "coefficients");
  checkpoint_scope.register_partitioned("ahead", factors.h)
      .register_partitioned("plain", unextrapolated_h)
      .register_partitioned("streaks", momentum_step_counts)
      .register_replicated("step", step_index);

  const auto loss = optimize::make_loss(problem);
  const double beta = optimize::find_loss(problem.options.loss).beta;
  while (step_index < kMultiplicativeStepCount) {
    optimize::QuadraticSubproblem<T> subproblem = loss->build_subproblem(optimize::FactorKind::kH, factors);
    subproblem += penalty;
    const Matrix<T> extrapolated_h = factors.h.read_on_host();
    optimize::rules::multiply_by_gradient_ratio(subproblem, beta, subproblem.gram.size() > 0, factors.h);
    Matrix<T>& next_h = factors.h.modify_on_host();
    for (Index j = 0; j < next_h.cols(); ++j) {
      const auto relative_change = (next_h.col(j) - extrapolated_h.col(j)).array() /
                                   (extrapolated_h.col(j).array() + kernels::get_min_model_value<T>());
      momentum_step_counts(j) =
          (relative_change * (next_h.col(j) - unextrapolated_h.col(j)).array()).sum() < 0
              ? 0
              : momentum_step_counts(j) + 1;
      cpu::extrapolate_range<T>(
          {unextrapolated_h, momentum_step_counts(j) / (momentum_step_counts(j) + 3), T{0.25}}, {j, 1},
          next_h);
    }

    observer.report_step({++step_index, kMultiplicativeStepCount});
  }
  factors.h = std::move(unextrapolated_h);
}

}  // namespace

template <class T>
void minimize_columns(const optimize::QuadraticSubproblem<T>& subproblem, Matrix<T>& h) {
  // Coordinate descent identifies most of the support, so the pivoting needs about one round.
  optimize::rules::apply_coordinate_descent(subproblem, kInitialCycleCount, h);
  optimize::rules::solve_nonnegative(subproblem, h);
}

template <class T>
Matrix<T> solve_coefficients(const preprocess::PreprocessedData<T>& data, const Matrix<T>& wt,
                             const FitOptions& options, const CoefficientTerms& terms, Observer& observer,
                             const std::optional<SamplePenalty<T>>& stored_penalty) {
  const optimize::Problem<T> problem = make_problem(data, options);
  if (!options.solver.empty() && optimize::find_solver(options.solver).has_trait(optimize::kDefinesObjective))
    return iterate_solver_update(problem, wt);
  const ColumnMinimizer<T> minimize_subproblem =
      stored_penalty ? minimize_indefinite_columns<T> : minimize_columns<T>;
  const Index sample_count = data.x.get_local_samples().count;
  const auto loss = optimize::find_loss(options.loss);
  const optimize::QuadraticSubproblem<T> penalty =
      stored_penalty ? stored_penalty->subproblem
                     : make_penalty_subproblem(terms, wt, sample_count, loss.beta, data.data_unit);
  optimize::Factors<T> factors{wt, Matrix<T>::Zero(wt.rows(), sample_count)};
  optimize::QuadraticSubproblem<T> least_squares{
      .gram = matrix::compute_distributed_gram<T>(data.x, wt),
      .negative_gradient_part = matrix::compute_product<T>(wt, data.x.get_local_block())};
  if (stored_penalty) factors.h = stored_penalty->initial_h;
  if (!loss.is_quadratic) {
    if (!stored_penalty)
      optimize::rules::apply_coordinate_descent(least_squares, kInitialCycleCount, factors.h);
    refine_coefficients(problem, penalty, factors, observer);
  } else if (options.missing == Missing::kAbsent || problem.weights != nullptr) {
    solve_weighted_least_squares(problem, wt, penalty, minimize_subproblem, factors.h.modify_on_host());
  } else {
    least_squares += penalty;
    minimize_subproblem(least_squares, factors.h.modify_on_host());
  }
  return std::move(factors.h.modify_on_host());
}

template <class T>
double compute_relative_error(const preprocess::PreprocessedData<T>& data, const Matrix<T>& wt,
                              const Matrix<T>& h, const FitOptions& options) {
  const optimize::Problem<T> problem = make_problem(data, options);
  optimize::Factors<T> factors{wt, h};
  optimize::make_loss(problem)->evaluate_loss(factors, false);
  return factors.relative_error;
}

#define ISPNMF_INSTANTIATE(T)                                                                      \
  template Matrix<T> solve_coefficients(const preprocess::PreprocessedData<T>&, const Matrix<T>&,  \
                                        const FitOptions&, const CoefficientTerms&, Observer&,     \
                                        const std::optional<SamplePenalty<T>>&);                   \
  template void minimize_columns(const optimize::QuadraticSubproblem<T>&, Matrix<T>&);             \
  template double compute_relative_error(const preprocess::PreprocessedData<T>&, const Matrix<T>&, \
                                         const Matrix<T>&, const FitOptions&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::models
