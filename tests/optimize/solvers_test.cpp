#include <Eigen/Eigenvalues>

#include "optimize/solver.hpp"
#include "optimize/solver_table.hpp"
#include "support/mpi/fitting.hpp"
#include "support/mpi/reference.hpp"

namespace ispnmf::test {
namespace {

FitOptions make_solver_options(const std::string& solver, Index max_iter, Model model = Model::kNmf) {
  FitOptions options = make_fit_options(model, 4, max_iter);
  options.solver = solver;
  options.init = Init::kRandom;
  options.tol = 0;
  return options;
}

TEST(Solvers, ResultIsIndependentOfPartitionAndStorageFormat) {
  const Matrix<double> global_x = make_grouped_samples(30, 200, 5, 1);
  for (const auto& entry : optimize::get_solver_table()) {
    for (const Model model : {Model::kNmf, Model::kIsp}) {
      if (model == Model::kIsp && !entry.has_trait(optimize::kAcceptsStructureTerm)) continue;
      SCOPED_TRACE(entry.name);
      FitOptions options = make_solver_options(std::string(entry.name), 6, model);
      if (entry.has_trait(optimize::kDefinesObjective) || entry.name == "amu")
        options.loss = kKullbackLeibler;
      const Factorization<double> serial_result = fit(MPI_COMM_SELF, global_x, options);
      expect_same_factorization(fit_global_matrix<double>(global_x, options, /*is_sparse=*/true),
                                serial_result);
      const ThreadCountGuard thread_guard(3);
      expect_same_factorization(fit_global_matrix<double>(global_x, options), serial_result);
    }
  }
}

TEST(Solvers, MonotoneSolversNeverIncreaseObjective) {
  int seed = 0;
  for (const char* solver : {"amu", "mu", "fgd", "anls", "pg", "pg-lm", "newton"}) {
    SCOPED_TRACE(solver);
    expect_decreasing_objective(
        fit_global_matrix<double>(make_random_matrix(15, 40, ++seed, 0.7), make_solver_options(solver, 40))
            .history.objective);
  }
  for (const char* solver : {"amu", "mu", "fgd"}) {
    SCOPED_TRACE(solver);
    expect_decreasing_objective(fit_global_matrix<double>(make_random_matrix(15, 40, ++seed),
                                                          make_solver_options(solver, 45, Model::kIsp))
                                    .history.objective,
                                30);
  }
}

TEST(Solvers, ExactSolversConvergeToZeroProjectedGradient) {
  const Matrix<double> global_x = make_grouped_samples(12, 30, 4, 1);
  for (const char* solver : {"anls", "newton", "pg", "pg-lm"}) {
    const Factorization<double> result =
        fit_global_matrix<double>(global_x, make_solver_options(solver, 600));
    const Matrix<double> residual = result.w * result.h - global_x;
    EXPECT_LT(result.h.cwiseMin(result.w.transpose() * residual).cwiseAbs().maxCoeff(), 1e-4) << solver;
    EXPECT_LT(result.w.cwiseMin(residual * result.h.transpose()).cwiseAbs().maxCoeff(), 1e-4) << solver;
  }
}

TEST(Solvers, EverySolverFitsDegenerateInputInSinglePrecision) {
  FitExtras<double> duplicate_basis;
  duplicate_basis.w = make_random_matrix(6, 1, 2).replicate(1, 3);
  for (const auto& entry : optimize::get_solver_table()) {
    SCOPED_TRACE(entry.name);
    FitOptions options = make_fit_options(Model::kNmf, 3, 60);
    options.solver = entry.name;
    if (entry.has_trait(optimize::kDefinesObjective)) options.loss = kKullbackLeibler;
    EXPECT_LT(fit_global_matrix<float>(Matrix<double>::Ones(3, 3), options).history.relative_error.back(),
              0.1);
    EXPECT_TRUE(fit_global_matrix<float>(Matrix<double>{{1, 2, 0, 1}, {0, 0, 0, 0}, {3, 4, 0, 1}}, options)
                    .w.row(1)
                    .isZero(1e-6));
    options.init = Init::kGiven;
    EXPECT_LT(fit_global_matrix<float>(make_random_matrix(6, 9, 1), options, false, duplicate_basis)
                  .history.relative_error.back(),
              0.6);
  }
}

TEST(Solvers, ClippedLeastSquaresDoesNotDiverge) {
  FitOptions options = make_solver_options("als", 1500);
  options.rank = 8;
  EXPECT_LT(
      fit_global_matrix<float>(make_grouped_samples(20, 40, 3, 1), options).history.relative_error.back(), 1);
}

TEST(Solvers, NonFiniteObjectiveThrowsImmediately) {
  struct NonFiniteSolver final : optimize::Solver {
    optimize::IterationSummary run_iteration(Index iteration) override { return {iteration < 2 ? 1 : NAN}; }
  } solver;
  History history;
  Observer null_observer;
  EXPECT_THAT([&] { optimize::minimize_objective(solver, {.max_iter = 9}, history, null_observer); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("not finite at iteration 3")));
  EXPECT_EQ(history.objective.size(), 2);
}

/// Returns the step size that minimizes `evaluate_objective` on a uniform grid of 400 points.
double scan_step_sizes(double max_step_size, const std::function<double(double)>& evaluate_objective) {
  double best_step_size = 0;
  for (int i = 1; i <= 400; ++i)
    best_step_size = evaluate_objective(max_step_size * i / 400) < evaluate_objective(best_step_size)
                         ? max_step_size * i / 400
                         : best_step_size;
  return best_step_size;
}

TEST(Solvers, OptimalStepSizeMatchesGridSearch) {
  const Matrix<double> x = make_grouped_samples(10, 30, 3, 1).colwise().normalized();
  const Matrix<double> p = reference::compute_joint_probabilities(x, 6);
  const double scatter = (x.colwise() - x.rowwise().mean()).squaredNorm();
  for (const Model model : {Model::kNmf, Model::kIsp}) {
    // A fit of one iteration has no warm-up.
    FitOptions options = make_solver_options("fgd", 3, model);
    const Factorization<double> initial_result = fit_global_matrix<double>(x, options);
    FitExtras<double> initial_factors;
    initial_factors.w = initial_result.w;
    initial_factors.h = initial_result.h;
    options.init = Init::kGiven;
    options.max_iter = 1;
    const double step_size = fit_global_matrix<double>(x, options, false, initial_factors).history.step.at(0);

    const double c = model == Model::kIsp ? scatter : 0;  // lambda T / 2
    const double neighbour_distance =
        model == Model::kIsp
            ? std::sqrt(p.cwiseProduct(reference::compute_squared_distances(initial_result.h)).sum())
            : 1;
    const Matrix<double> y = initial_result.h / neighbour_distance;
    const Matrix<double> w = initial_result.w * neighbour_distance;
    Matrix<double> kernel = (1 + reference::compute_squared_distances(y).array()).inverse();
    kernel.diagonal().setZero();
    const Matrix<double> a = p.cwiseProduct(kernel);
    const Matrix<double> r = kernel.cwiseAbs2() / kernel.sum();
    const Matrix<double> positive_gradient_part =
        w.transpose() * w * y + 4 * c * (y * a.rowwise().sum().asDiagonal() + y * r);
    const Matrix<double> negative_gradient_part =
        w.transpose() * x + 4 * c * (y * a + y * r.rowwise().sum().asDiagonal());
    const Matrix<double> direction =
        y.cwiseProduct(negative_gradient_part.cwiseQuotient(positive_gradient_part)) - y;
    const double max_step_size = 0.99 / (-direction.cwiseQuotient(y)).maxCoeff();
    const double best_step_size = scan_step_sizes(max_step_size, [&](double trial_step_size) {
      return (x - w * (y + trial_step_size * direction)).squaredNorm() / 2 +
             c * reference::compute_kl(p, y + trial_step_size * direction);
    });
    EXPECT_NEAR(step_size, best_step_size, 0.03 * best_step_size);
  }
}

TEST(Solvers, MultiplicativeUpdatesConvergeFromInitialZeros) {
  const Matrix<double> w = make_random_matrix(8, 2, 1);
  FitExtras<double> initial_factors;
  initial_factors.w = Matrix<double>::Identity(8, 2);
  initial_factors.h = make_random_matrix(2, 20, 3, 0.5);
  FitOptions options = make_solver_options("mu", 1000);
  options.rank = 2;
  options.init = Init::kGiven;
  EXPECT_LT(fit_global_matrix<double>(w * make_random_matrix(2, 20, 2), options, false, initial_factors)
                .history.relative_error.back(),
            0.02);
}

TEST(Baselines, ExactFitConvergesInFewIterations) {
  for (const Model model : {Model::kSvd, Model::kPca})
    EXPECT_LT(fit_global_matrix<float>(make_random_matrix(25, 80, 1), make_fit_options(model, 25))
                  .history.objective.size(),
              12);
}

TEST(Baselines, MatchDenseEigendecomposition) {
  Matrix<double> global_x = make_grouped_samples(25, 80, 4, 1) - make_random_matrix(25, 80, 5, 0.05);
  global_x.col(7).setZero();
  for (const Model model : {Model::kSvd, Model::kPca}) {
    const Vector<double> mean = global_x.rowwise().mean() * (model == Model::kPca ? 1 : 0);
    const Matrix<double> centred_x = global_x.colwise() - mean;
    const Matrix<double> leading_vectors =
        Eigen::SelfAdjointEigenSolver<Matrix<double>>(centred_x * centred_x.transpose())
            .eigenvectors()
            .rightCols(3);
    const Matrix<double> best_step_size = leading_vectors * leading_vectors.transpose() * centred_x;
    for (const bool is_sparse : {false, true}) {
      FitOptions options = make_fit_options(model, 3);
      options.tol = 1e-14;
      const Factorization<double> result = fit_global_matrix<double>(global_x, options, is_sparse);
      EXPECT_TRUE(is_near(result.w * result.h, best_step_size, 1e-7));
      EXPECT_TRUE(is_near(result.w.transpose() * result.w, Matrix<double>::Identity(3, 3), 1e-9));
      EXPECT_NEAR(result.history.relative_error.back(),
                  (centred_x - best_step_size).norm() / centred_x.norm(), 1e-9);
      EXPECT_TRUE(model == Model::kSvd || is_near(result.mean, mean, 1e-12));
    }
  }
}

}  // namespace
}  // namespace ispnmf::test
