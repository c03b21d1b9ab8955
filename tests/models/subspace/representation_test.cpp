#include <cmath>

#include "models/subspace/log_det.hpp"
#include "models/subspace/low_rank.hpp"
#include "models/subspace/options_for_tests.hpp"
#include "models/subspace/reference_admm.hpp"
#include "models/subspace/resolve.hpp"
#include "models/subspace/ssc.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

/// Holds the resolved options, the preprocessed data and the iteration state that a method needs.
struct MethodFixture {
  MethodFixture(const Matrix<double>& global_x, const SubspaceOptions& unresolved_options,
                bool is_sparse = false)
      : options(subspace::resolve_options(unresolved_options, global_x.rows(), global_x.cols())),
        data(preprocess::preprocess_samples(get_world(), extract_local_columns<double>(global_x, is_sparse),
                                            subspace::make_preprocessing_options(options))) {}

  void expect_objective(const std::vector<double>& expected) const {
    SubspaceSummary summary;
    iterations.fill_summary(summary);
    EXPECT_THAT(summary.history.objective, testing::Pointwise(testing::DoubleNear(1e-7), expected));
  }

  SubspaceOptions options;
  preprocess::PreprocessedData<double> data;
  Observer null_observer;
  subspace::IterationState iterations{options, null_observer};
};

/// Compares a method with its reference, for three subspaces of dimension 2, so that r is 9.
void expect_same_representation(const Matrix<double>& global_x, SubspaceMethod method,
                                Index row_space_dimension, const reference::SelfExpression& expected,
                                bool is_sparse = false) {
  SubspaceOptions options = make_subspace_options(3, method);
  options.subspace_dim = 2;
  options.row_space = row_space_dimension;
  MethodFixture fixture(global_x, options, is_sparse);
  const auto representation = subspace::compute_low_rank_representation(
      fixture.data.x, fixture.options, fixture.iterations, fixture.null_observer);
  const Matrix<double> scaled_v = representation.s.asDiagonal() * gather_columns(representation.v);
  EXPECT_TRUE(is_near(scaled_v.transpose() * scaled_v, expected.z.transpose() * expected.z, 1e-8));
  EXPECT_LT((gather_columns(representation.errors) - expected.errors).norm(), 1e-8);
  fixture.expect_objective(expected.objective);
}

TEST(LogDetProx, MatchesReferenceValues) {
  EXPECT_NEAR(subspace::compute_log_det_prox(1, 1), 0.36110308, 1e-8);
  EXPECT_NEAR(subspace::compute_log_det_prox(3, 1), 2.25992105, 1e-8);
  EXPECT_NEAR(subspace::compute_log_det_prox(9, 0.1), 0.55051026, 1e-8);
  EXPECT_NEAR(subspace::compute_log_det_prox(10, 0.1), 7.31662479, 1e-8);
  EXPECT_EQ(subspace::compute_log_det_prox(0, 1), 0);
}

TEST(LogDetProx, CostIsAtMostGridMinimum) {
  for (const double mu : {0.01, 0.1, 0.25, 1.0, 1e8}) {
    for (const double a : {1e-9, 0.5, 3.0, 5.2, 8.0, 9.5, 30.0, 45.0, 1e4}) {
      const auto evaluate_cost = [&](double s) { return std::log1p(s * s) + mu / 2 * (s - a) * (s - a); };
      const double min_cost = Vector<double>::LinSpaced(2001, 0, a).unaryExpr(evaluate_cost).minCoeff();
      EXPECT_LE(evaluate_cost(subspace::compute_log_det_prox(a, mu)), min_cost * (1 + 1e-12))
          << a << ' ' << mu;
    }
  }
}

TEST(ReducedForm, MatchesReferenceAdmm) {
  for (const auto& [feature_count, sample_count] : {std::pair{20, 45}, {50, 30}}) {
    const Matrix<double> global_x =
        reference::make_union_of_subspaces(feature_count, sample_count, 3, 2, 0.3);
    const Index full_rank = std::min(feature_count, sample_count);
    const auto expected = reference::solve_mf_ldlrr(global_x, 9, full_rank, 2);
    EXPECT_GT(expected.errors.mean(), 0.01);
    for (const bool is_sparse : {false, true})
      expect_same_representation(global_x, SubspaceMethod::kMfLdlrr, full_rank, expected, is_sparse);
    expect_same_representation(global_x, SubspaceMethod::kLrr, full_rank,
                               reference::solve_lrr(global_x, 9, 2));
    expect_same_representation(global_x, SubspaceMethod::kLrsc, full_rank,
                               reference::solve_lrsc(global_x, 9, 15.625));
  }
}

TEST(ReducedForm, MatchesReferenceAdmmWithThreadsAndLowRankInput) {
  const ThreadCountGuard thread_guard(3);
  const Matrix<double> global_x = reference::make_union_of_subspaces(30, 200, 3, 2, 0);
  expect_same_representation(global_x, SubspaceMethod::kMfLdlrr, 18,
                             reference::solve_mf_ldlrr(global_x, 6, 6, 2));
}

TEST(ReducedForm, ErrorIncludesComponentOrthogonalToRowSpace) {
  // The gap after 12 singular values is large, so the randomized SVD is nearly exact.
  const Matrix<double> global_x = reference::make_union_of_subspaces(40, 60, 3, 4, 0.003);
  SubspaceOptions options = make_subspace_options(3);
  options.subspace_dim = 3;
  options.row_space = 12;
  MethodFixture fixture(global_x, options);
  const auto representation = subspace::compute_low_rank_representation(
      fixture.data.x, fixture.options, fixture.iterations, fixture.null_observer);
  const auto expected = reference::solve_mf_ldlrr(global_x, 12, 12, 2);
  EXPECT_GT(expected.errors.mean(), 1e-3);
  EXPECT_TRUE(is_near(gather_columns(representation.errors), expected.errors, 1e-4));
}

TEST(Ssc, MatchesReferenceAdmm) {
  SubspaceOptions options = make_subspace_options(3, SubspaceMethod::kSsc);
  options.max_iter = 40;
  options.tol = 0;
  for (const auto& [feature_count, sample_count] : {std::pair{12, 110}, {40, 25}}) {
    const Matrix<double> global_x =
        reference::make_union_of_subspaces(feature_count, sample_count, 3, 2, 0.1);
    const auto expected = reference::solve_ssc(global_x, 20, 40);
    MethodFixture fixture(global_x, options, /*is_sparse=*/feature_count > sample_count);
    const auto representation = subspace::compute_sparse_representation(
        fixture.data.x, fixture.options, fixture.iterations, fixture.null_observer);
    EXPECT_TRUE(is_near(gather_columns(representation.coefficients), expected.z, 1e-8));
    EXPECT_TRUE(is_near(gather_columns(representation.errors), expected.errors, 1e-8));
    fixture.expect_objective(expected.objective);
  }
}

}  // namespace
}  // namespace ispnmf::test
