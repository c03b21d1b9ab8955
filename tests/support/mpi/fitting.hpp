#pragma once

#include "ispnmf/fit.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {

inline FitOptions make_fit_options(Model model, Index rank, Index max_iter = 500) {
  FitOptions options;
  options.model = model;
  options.rank = rank;
  options.max_iter = max_iter;
  return options;
}

/// Fits on all processes, and returns the gathered result in double precision on each. In `global_extras`, H
/// and the classes cover all samples, and the weights cover the local samples.
template <class T>
Factorization<double> fit_global_matrix(const Matrix<double>& global_x, const FitOptions& options,
                                        bool is_sparse = false, const FitExtras<double>& global_extras = {}) {
  const Range local_range = get_local_range(global_x.cols());
  const Matrix<T> local_columns = slice_columns(global_x, local_range).cast<T>();
  FitExtras<T> extras{
      global_extras.w.cast<T>(), {}, {}, {global_extras.weights.begin(), global_extras.weights.end()}};
  if (global_extras.h.rows() > 0) extras.h = slice_columns(global_extras.h, local_range).cast<T>();
  if (!global_extras.classes.empty())
    extras.classes.assign(global_extras.classes.begin() + local_range.first,
                          global_extras.classes.begin() + local_range.end());
  const Factorization<T> local_result =
      is_sparse
          ? fit(get_world().get_handle(), Eigen::SparseMatrix<T>(local_columns.sparseView()), options, extras)
          : fit(get_world().get_handle(), local_columns, options, extras);
  Factorization<double> global_result;
  static_cast<FitSummary&>(global_result) = local_result;
  global_result.w = local_result.w.template cast<double>();
  global_result.h = gather_columns(local_result.h.template cast<double>());
  global_result.embedding = gather_columns(local_result.embedding.template cast<double>());
  global_result.scales = local_result.scales;
  global_result.mean = local_result.mean;
  global_result.clusters = local_result.clusters;
  return global_result;
}

inline void expect_same_factorization(const Factorization<double>& actual,
                                      const Factorization<double>& expected) {
  EXPECT_THAT(actual.history.objective,
              testing::Pointwise(testing::DoubleNear(1e-8), expected.history.objective));
  EXPECT_TRUE(is_near(actual.w, expected.w, 1e-8));
  EXPECT_TRUE(is_near(actual.h, expected.h, 1e-8));
  EXPECT_TRUE(is_near(actual.embedding, expected.embedding, 1e-8));
}

/// Expects that `objective` never increases from `first_iteration` on, and that it decreases overall.
inline void expect_decreasing_objective(const std::vector<double>& objective,
                                        std::size_t first_iteration = 1) {
  for (std::size_t i = first_iteration; i < objective.size(); ++i) {
    EXPECT_LE(objective[i], objective[i - 1] + 1e-11 * std::abs(objective[i - 1])) << "iteration " << i;
  }
  EXPECT_LT(objective.back(), objective.at(first_iteration - 1));
}

}  // namespace ispnmf::test
