#include "models/initialization.hpp"

#include <algorithm>

#include "core/random.hpp"
#include "matrix/svd.hpp"
#include "optimize/rules/hals.hpp"
#include "optimize/solver_table.hpp"
#include "optimize/solvers/extrapolated.hpp"

namespace ispnmf::models {
namespace {

/// Fills component `k` with uniform random numbers, scaled so that `rank` such components match the mean of
/// X.
template <class T>
void randomize_component(const matrix::DataMatrix<T>& x, std::uint64_t seed, Index k, double weight,
                         optimize::Factors<T>& factors) {
  Matrix<T>& wt = factors.wt.modify_on_host();
  Matrix<T>& h = factors.h.modify_on_host();
  const double entry_count =
      static_cast<double>(x.get_feature_count()) * static_cast<double>(x.get_sample_count());
  const double mean_entry = std::max(x.get_feature_sums().sum(), x.get_squared_norm() / 2) /
                            entry_count;  // the second term applies to signed data
  const double entry_scale = 2 * std::sqrt(weight * mean_entry / static_cast<double>(h.rows()));
  const Random w_rng(seed, RandomStreamId::kInitialW);
  const Random h_rng(seed, RandomStreamId::kInitialH);
  for (Index feature_index = 0; feature_index < x.get_feature_count(); ++feature_index)
    wt(k, feature_index) = static_cast<T>(entry_scale * w_rng.draw_uniform(feature_index, k));
  for (Index j = 0; j < h.cols(); ++j) {
    h(k, j) = static_cast<T>(entry_scale * h_rng.draw_uniform(x.get_local_samples().first + j, k));
  }
}

template <class T>
optimize::Factors<T> make_random_factors(const matrix::DataMatrix<T>& x, const FitOptions& options) {
  optimize::Factors<T> factors{Matrix<T>(options.rank, x.get_feature_count()),
                               Matrix<T>(options.rank, x.get_local_samples().count)};
  for (Index k = 0; k < options.rank; ++k) randomize_component(x, options.seed, k, 1, factors);
  return factors;
}

/// Returns the squared norms of the positive and of the negative part of each row, as two columns.
template <class RowMatrix>
Matrix<double> compute_signed_squared_norms(const RowMatrix& rows) {
  Matrix<double> sums = Matrix<double>::Zero(rows.rows(), 2);
  for (Index j = 0; j < rows.cols(); ++j) {
    sums.col(0) += rows.col(j).cwiseMax(0).cwiseAbs2().template cast<double>();
    sums.col(1) += rows.col(j).cwiseMin(0).cwiseAbs2().template cast<double>();
  }
  return sums;
}

/// For each singular pair u b', keeps the larger of u+ b+' and u- b-'. Components beyond the rank of X get
/// small random values.
template <class T>
optimize::Factors<T> compute_nndsvd(const optimize::Problem<T>& problem,
                                    const matrix::LowRankMatrix<T>& svd) {
  const matrix::DataMatrix<T>& x = problem.x;
  const FitOptions& options = problem.options;
  const auto left_vectors = svd.get_basis().topRows(options.rank);
  const auto right_vectors = matrix::map_to_eigen(svd.get_coordinates().slice_rows({0, options.rank}));
  const Matrix<double> part_norms =
      compute_signed_squared_norms(left_vectors)
          .cwiseProduct(x.get_comm().reduce_sum(compute_signed_squared_norms(right_vectors)));
  const Vector<T> signs =
      (2 * (part_norms.col(0).array() >= part_norms.col(1).array()).template cast<T>() - 1).matrix();
  optimize::Factors<T> factors{(signs.asDiagonal() * left_vectors).cwiseMax(0),
                               (signs.asDiagonal() * right_vectors).cwiseMax(0)};
  if (problem.has_signed_basis) factors.wt = signs.asDiagonal() * left_vectors;
  for (Index k = 0; k < options.rank; ++k) {
    if (part_norms.row(k).maxCoeff() <= 1e-13 * x.get_squared_norm())
      randomize_component(x, options.seed, k, 1e-4, factors);
  }
  return factors;
}

/// Runs HALS on X, or on a low-rank approximation whose squared norm is `offset` less than |X|^2.
template <class T>
void refine_factors(const matrix::DistributedMatrix<T>& x, double offset, const optimize::StoppingRule& rule,
                    optimize::Factors<T>& factors, Observer& observer) {
  History history;
  CheckpointScope checkpoint_scope(observer, "start/history");
  optimize::register_checkpoint_variables(checkpoint_scope, history);
  const auto hals_update = optimize::create_fused_hals(x, x.get_squared_norm() + offset, offset);
  optimize::ExtrapolatedSolver<T> solver(*hals_update, factors, observer, "start/solver");
  optimize::minimize_objective(solver, rule, history, observer);
}

/// Completes the user's factors: missing components are random, and a missing H is fitted to W.
template <class T>
optimize::Factors<T> complete_given_factors(const matrix::DataMatrix<T>& x, const FitOptions& options,
                                            const optimize::Factors<T>& given_factors) {
  if (given_factors.h.get_row_count() > 0) return given_factors;
  optimize::Factors<T> factors = make_random_factors(x, options);
  factors.wt.modify_on_host().topRows(given_factors.wt.get_row_count()) = given_factors.wt.read_on_host();
  factors.h.modify_on_host().setZero();
  optimize::rules::apply_coordinate_descent<T>({.gram = matrix::compute_distributed_gram<T>(x, factors.wt),
                                                .negative_gradient_part = x.compute_projection(factors.wt)},
                                               20, factors.h);
  return factors;
}

/// Replaces each zero by 5% of its row's mean, except in the fixed columns of W.
template <class T>
void replace_zeros(const matrix::DataMatrix<T>& x, const FitOptions& options, optimize::Factors<T>& factors) {
  for (const optimize::FactorKind factor_kind : {optimize::FactorKind::kH, optimize::FactorKind::kW}) {
    const Vector<double> row_means =
        optimize::compute_row_sums<T>(x, factors, factor_kind) /
        (factor_kind == optimize::FactorKind::kH ? x.get_sample_count() : x.get_feature_count());
    Vector<T> replacement_values =
        (0.05 * (row_means.array() > 0).select(row_means, row_means.mean())).template cast<T>();
    if (factor_kind == optimize::FactorKind::kW) replacement_values(options.fix_w).setZero();
    Matrix<T>& factor = (factor_kind == optimize::FactorKind::kH ? factors.h : factors.wt).modify_on_host();
    for (Index j = 0; j < factor.cols(); ++j)
      factor.col(j) = (factor.col(j).array() > 0).select(factor.col(j), replacement_values);
  }
}

/// Computes NNDSVD and refines it on the truncated SVD. Resumes from `subspace` and `factors` if they are not
/// empty.
template <class T>
void initialize_from_svd(const optimize::Problem<T>& problem, Matrix<T>& subspace,
                         optimize::Factors<T>& factors, Observer& observer) {
  const matrix::DataMatrix<T>& x = problem.x;
  const FitOptions& options = problem.options;
  const Index dimension = choose_sketch_dimension(options.rank, x.get_feature_count(), x.get_sample_count());
  if (subspace.size() == 0)
    subspace = matrix::compute_leading_subspace(x, {dimension, 2, options.seed}, observer, "start/svd");
  const matrix::LowRankMatrix<T> svd(x, subspace);
  if (factors.wt.get_value_count() == 0) factors = compute_nndsvd(problem, svd);
  if (!problem.has_signed_basis && 3 * svd.get_nonzero_count() < x.get_nonzero_count()) {
    const double residual_squared_norm = std::max(0.0, x.get_squared_norm() - svd.get_squared_norm());
    refine_factors<T>(svd, residual_squared_norm, {.max_iter = 200, .tol = 1e-4}, factors, observer);
  }
  subspace = {};
}

}  // namespace

Index choose_sketch_dimension(Index rank, Index feature_count, Index sample_count) {
  return std::max(rank,
                  std::min({round_up(rank + std::max<Index>(8, rank / 2), 8), feature_count, sample_count}));
}

template <class T>
optimize::Factors<T> initialize_factors(const optimize::Problem<T>& problem,
                                        const optimize::Factors<T>& given_factors, Observer& observer,
                                        bool should_always_refine) {
  const matrix::DataMatrix<T>& x = problem.x;
  const FitOptions& options = problem.options;
  optimize::Factors<T> factors;
  Matrix<T> subspace;
  int is_initialized = 0;
  CheckpointScope checkpoint_scope(observer, "start");
  factors.register_checkpoint_variables(checkpoint_scope);
  checkpoint_scope.register_replicated("subspace", subspace).register_replicated("drawn", is_initialized);

  if (is_initialized == 0) {
    if (options.init == Init::kNndsvd) initialize_from_svd(problem, subspace, factors, observer);
    if (options.init == Init::kRandom) factors = make_random_factors(x, options);
    if (options.init == Init::kGiven) factors = complete_given_factors(x, options, given_factors);
    is_initialized = 1;
  }
  const bool is_expensive_loss = !optimize::find_loss(options.loss).is_quadratic &&
                                 problem.weights == nullptr && options.missing == Missing::kNone;
  if (options.init != Init::kGiven &&
      (should_always_refine || (is_expensive_loss && options.init == Init::kNndsvd))) {
    refine_factors<T>(x, 0, {.max_iter = 50, .tol = 1e-3, .window_size = 2}, factors, observer);
  }
  if (optimize::find_solver(options.solver).has_trait(optimize::kMultiplicative))
    replace_zeros(x, options, factors);
  // Some rules do not drive the row of W for an empty feature to exactly zero, but all preserve a zero row.
  for (Index feature_index = 0;
       feature_index < x.get_feature_count() && !problem.has_signed_basis && options.init != Init::kGiven;
       ++feature_index) {
    if (x.get_feature_sums()[feature_index] == 0) factors.wt.modify_on_host().col(feature_index).setZero();
  }
  optimize::normalize_basis(x, factors);
  return factors;
}

template optimize::Factors<float> initialize_factors(const optimize::Problem<float>&,
                                                     const optimize::Factors<float>&, Observer&, bool);
template optimize::Factors<double> initialize_factors(const optimize::Problem<double>&,
                                                      const optimize::Factors<double>&, Observer&, bool);

}  // namespace ispnmf::models
