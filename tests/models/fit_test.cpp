#include "support/mpi/fitting.hpp"
#include "support/mpi/reference.hpp"

namespace ispnmf::test {
namespace {

constexpr std::array kModels{Model::kNmf, Model::kIsp};

void expect_consistent_result(const Matrix<double>& global_x, const Factorization<double>& result,
                              double tolerance) {
  const bool is_structured = result.options.model == Model::kIsp;
  const Matrix<double> x = is_structured ? global_x.colwise().normalized() : global_x;
  const Matrix<double> model = result.w * result.scales.asDiagonal() * result.embedding;
  double objective = (x - model).squaredNorm() / (x.colwise() - x.rowwise().mean()).squaredNorm();
  if (is_structured)
    objective +=
        result.options.lambda.value() *
        reference::compute_kl(reference::compute_joint_probabilities(x, result.options.perplexity.value()),
                              result.embedding);
  EXPECT_NEAR(result.history.objective.back() / objective, 1, tolerance);
  EXPECT_NEAR(result.history.relative_error.back() * x.norm() / (x - model).norm(), 1, tolerance);

  const Vector<double> sample_norms = global_x.colwise().norm().cwiseQuotient(x.colwise().norm());
  EXPECT_TRUE(is_near(result.w * result.h, model * sample_norms.asDiagonal(), tolerance));
  EXPECT_TRUE(is_near(result.w.colwise().norm(), Matrix<double>::Ones(1, result.w.cols()), tolerance));
  EXPECT_TRUE(std::ranges::is_sorted(Vector<double>(result.h.rowwise().norm()), std::greater<>()));
  EXPECT_GE(std::min(result.w.minCoeff(), result.h.minCoeff()), 0);
}

TEST(Fit, ReportedObjectiveAndErrorMatchReturnedFactors) {
  const Matrix<double> global_x = 37 * make_grouped_samples(40, 150, 5, 1);
  for (const Model model : kModels) {
    expect_consistent_result(global_x, fit_global_matrix<double>(global_x, make_fit_options(model, 4, 30)),
                             1e-9);
    expect_consistent_result(global_x, fit_global_matrix<float>(global_x, make_fit_options(model, 4, 1)),
                             2e-5);
    expect_consistent_result(global_x, fit_global_matrix<float>(global_x, make_fit_options(model, 4)), 2e-5);
  }
}

TEST(Fit, ResultIsIndependentOfProcessesThreadsAndStorageFormat) {
  const Matrix<double> global_x = make_grouped_samples(150, 1100, 9, 1);
  std::vector<FitOptions> cases{make_fit_options(Model::kNmf, 6, 20), make_fit_options(Model::kIsp, 6, 20)};
  cases.insert(cases.end(), {cases[0], cases[1]});
  cases[2].init = Init::kRandom;
  cases[3].pairs = Pairs::kSampled;
  for (FitOptions& options : cases) {
    options.tol = 0;
    const Factorization<double> serial_result = fit(MPI_COMM_SELF, global_x, options);
    expect_same_factorization(fit_global_matrix<double>(global_x, options, /*is_sparse=*/true),
                              serial_result);
    const ThreadCountGuard thread_guard(3);
    expect_same_factorization(fit_global_matrix<double>(global_x, options), serial_result);
  }
}

TEST(Fit, ObjectiveIsMonotoneAfterWarmUp) {
  for (int seed = 0; seed < 4; ++seed) {
    FitOptions options = make_fit_options(kModels[seed % 2], 2 + seed, 180);
    options.tol = 0;
    options.init = Init::kRandom;
    if (seed == 3) options.lambda = 500;
    const std::vector<double> objective =
        fit_global_matrix<double>(make_random_matrix(15, 60, seed, 0.7), options).history.objective;
    EXPECT_EQ(objective.size(), 180);
    expect_decreasing_objective(objective, options.model == Model::kIsp ? 100 : 1);
  }
}

TEST(Fit, PlainNmfConvergesToStationaryPoint) {
  const Matrix<double> global_x = make_random_matrix(20, 50, 1);
  FitOptions options = make_fit_options(Model::kNmf, 4, 2000);
  options.tol = 1e-14;
  const Factorization<double> result = fit_global_matrix<double>(global_x, options);
  const Matrix<double> residual = result.w * result.h - global_x;
  EXPECT_EQ(result.stop_reason, StopReason::kConverged);
  EXPECT_LT(result.h.cwiseMin(result.w.transpose() * residual).cwiseAbs().maxCoeff(), 1e-5);
  EXPECT_LT(result.w.cwiseMin(residual * result.h.transpose()).cwiseAbs().maxCoeff(), 1e-5);
}

TEST(Fit, ResultIsInvariantToInputScale) {
  const Matrix<double> global_x = make_grouped_samples(20, 60, 4, 1);
  for (const Model model : kModels) {
    const Factorization<double> unscaled_result =
        fit_global_matrix<float>(global_x, make_fit_options(model, 3));
    for (const double data_unit : {0x1p30, 0x1p-30, 0x1p100}) {
      const Factorization<double> scaled_result =
          fit_global_matrix<float>(data_unit * global_x, make_fit_options(model, 3));
      EXPECT_EQ(scaled_result.history.relative_error, unscaled_result.history.relative_error);
      EXPECT_TRUE(is_near(scaled_result.h, data_unit * unscaled_result.h, 0));
    }
  }
}

TEST(Fit, ExactFitReportsNearZeroError) {
  const Matrix<double> global_x = 1e8 * Matrix<double>{{1, 2}, {2, 4}};
  for (const bool is_sparse : {false, true}) {
    for (const Model model : kModels) {
      EXPECT_LT(fit_global_matrix<float>(global_x, make_fit_options(model, 1), is_sparse)
                    .history.relative_error.back(),
                1e-6);
    }
  }
}

TEST(Fit, EmptySamplesAndFeaturesHaveZeroFactors) {
  const Matrix<double> global_x{{1, 2}, {0, 0}, {3, 4}};
  for (const Model model : kModels) {
    FitOptions options = make_fit_options(model, 2);
    const Factorization<double> empty_feature_result = fit_global_matrix<float>(global_x, options);
    EXPECT_EQ(empty_feature_result.empty_features, 1);
    EXPECT_TRUE(empty_feature_result.w.row(1).isZero(0));
    EXPECT_TRUE(is_near(empty_feature_result.w * empty_feature_result.h, global_x, 1e-3));

    options.clusters = 2;
    const Factorization<double> empty_sample_result = fit_global_matrix<float>(global_x.transpose(), options);
    EXPECT_EQ(empty_sample_result.empty_samples, 1);
    EXPECT_TRUE(empty_sample_result.h.col(1).isZero(0));
    EXPECT_TRUE(is_near(empty_sample_result.w * empty_sample_result.h, global_x.transpose(), 1e-3));
    for (Index j = 0; j < get_local_range(3).count; ++j)
      EXPECT_EQ(empty_sample_result.clusters[j] == -1, get_local_range(3).first + j == 1);
  }
}

TEST(Fit, DegenerateInputYieldsFiniteAccurateFactors) {
  const std::vector<std::pair<Matrix<double>, Index>> cases{
      {Matrix<double>::Ones(3, 3), 3},     {Matrix<double>::Ones(1, 1), 1},
      {Matrix<double>{{1, 2, 3, 4}}, 1},   {Matrix<double>::Identity(4, 4), 4},
      {Matrix<double>{{0, 2}, {0, 1}}, 2}, {make_random_matrix(8, 2, 1).replicate(1, 30), 5}};
  for (const auto& [global_x, rank] : cases) {
    for (const Model model : kModels) {
      SCOPED_TRACE(testing::Message()
                   << global_x.rows() << " x " << global_x.cols() << ", model " << static_cast<int>(model));
      FitOptions options = make_fit_options(model, rank);
      options.clusters = 1;
      const Factorization<double> result = fit_global_matrix<float>(global_x, options);
      EXPECT_TRUE(result.embedding.allFinite());
      EXPECT_TRUE(is_near(result.w * result.h, global_x, 0.02));
      EXPECT_EQ(result.dead_components, (result.w.colwise().norm().array() == 0).count());
    }
  }
}

TEST(Fit, InvalidInputOnOneProcessThrowsOnAllProcesses) {
  Matrix<double> global_x = make_random_matrix(4, 9, 1);
  global_x(2, 8) = -1;
  EXPECT_THAT([&] { fit_global_matrix<float>(global_x, make_fit_options(Model::kNmf, 2)); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("-1 at sample 8, feature 2")));
}

}  // namespace
}  // namespace ispnmf::test
