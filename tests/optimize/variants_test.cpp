#include "models/neighbour_graph.hpp"
#include "models/resolve.hpp"
#include "optimize/penalty_sum.hpp"
#include "optimize/penalty_table.hpp"
#include "support/mpi/fitting.hpp"
#include "support/mpi/reference.hpp"

namespace ispnmf::test {
namespace {

using reference::compute_divergence;

/// Returns extras with the weights of the stored entries of the local block.
FitExtras<double> make_weight_extras(const Matrix<double>& global_x, const Matrix<double>& weights,
                                     bool is_sparse) {
  FitExtras<double> extras;
  const Range local_range = get_local_range(global_x.cols());
  for (Index entry_index = local_range.first * global_x.rows();
       entry_index < local_range.end() * global_x.rows(); ++entry_index) {
    if (!is_sparse || global_x(entry_index) != 0) extras.weights.push_back(weights(entry_index));
  }
  return extras;
}

TEST(Losses, ObjectiveMatchesReferenceDivergenceAndIsMonotone) {
  int seed = 0;
  for (const double beta : {-0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0}) {
    for (const auto& [is_weighted, is_sparse] :
         {std::pair{false, false}, {false, true}, {true, false}, {true, true}}) {
      SCOPED_TRACE(testing::Message()
                   << "beta " << beta << ", weighted " << is_weighted << ", sparse " << is_sparse);
      const Matrix<double> global_x = 7 * make_random_matrix(19, 60, ++seed, beta > 0 ? 0.6 : 1);
      const Eigen::ArrayXXd weights =
          (global_x.array() * (is_weighted ? 1 : 0) != 0).select(make_random_matrix(19, 60, 99), 1);
      FitOptions options = make_fit_options(Model::kNmf, 3, 12);
      options.loss = beta;
      options.solver = seed % 3 == 0 ? "amu" : "mu";
      const auto result = fit_global_matrix<double>(
          global_x, options, is_sparse,
          is_weighted ? make_weight_extras(global_x, weights, is_sparse) : FitExtras<double>());
      const Eigen::ArrayXXd model = result.w * result.h;
      const Eigen::ArrayXXd feature_means =
          ((weights * global_x.array()).rowwise().sum() / weights.rowwise().sum()).replicate(1, 60);
      EXPECT_NEAR(result.history.objective.back(),
                  compute_divergence(beta, global_x, model, weights) /
                      compute_divergence(beta, global_x, feature_means, weights),
                  1e-9);
      EXPECT_NEAR(result.history.relative_error.back(),
                  std::sqrt((weights * (global_x.array() - model).square()).sum() /
                            (weights * global_x.array().square()).sum()),
                  1e-9);
      expect_decreasing_objective(result.history.objective);
    }
  }
}

TEST(Losses, KlIsFiniteWhereXIsZero) {
  for (const Model model : {Model::kNmf, Model::kIsp}) {
    for (const bool is_sparse : {false, true}) {
      FitOptions options = make_fit_options(model, 2);
      options.loss = kKullbackLeibler;
      const auto result = fit_global_matrix<float>(Matrix<double>::Identity(3, 3), options, is_sparse);
      EXPECT_TRUE(is_near((result.w * result.h).colwise().sum(), Matrix<double>::Ones(1, 3), 0.2));
    }
  }
}

TEST(Losses, MissingEntriesOfALowRankMatrixAreRecovered) {
  FitOptions options = make_fit_options(Model::kNmf, 1);
  options.missing = Missing::kNan;
  const auto small_result = fit_global_matrix<float>(Matrix<double>{{1, 2}, {2, NAN}}, options);
  EXPECT_NEAR((small_result.w * small_result.h)(1, 1), 4, 1e-3);

  const Matrix<double> true_matrix = make_random_matrix(40, 3, 1) * make_random_matrix(3, 60, 2);
  const Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> mask =
      make_random_matrix(40, 60, 3, 0.6).array() > 0;
  options.rank = 3;
  for (const bool is_sparse : {false, true}) {
    options.missing = is_sparse ? Missing::kAbsent : Missing::kNan;
    const auto result =
        fit_global_matrix<float>(mask.select(true_matrix, is_sparse ? 0 : NAN), options, is_sparse);
    EXPECT_LT((result.w * result.h - true_matrix).norm() / true_matrix.norm(), 0.01);
  }
}

TEST(Penalties, EveryBoundIsATangentMajorizer) {
  const auto x = distribute_matrix<double>(make_grouped_samples(12, 40, 3, 1));
  std::vector<std::int32_t> classes;
  for (Index j = x.get_local_samples().first; j < x.get_local_samples().end(); ++j)
    classes.push_back(static_cast<std::int32_t>(j % 4) - 1);
  for (const auto& entry : optimize::get_penalty_table()) {
    SCOPED_TRACE(entry.name);
    FitOptions options = make_fit_options(Model::kNmf, 3);
    options.penalties = {{"graph", 0}};
    options.penalties[std::string(entry.name)] = 0.7;
    options = models::resolve_options(options, 12, 40);
    Observer null_observer;
    models::NeighbourGraph<double> neighbour_graph(x, options, null_observer);
    neighbour_graph.build_edges();
    const optimize::Problem<double> problem{
        x, options, 5, 40, nullptr, classes, &neighbour_graph.get_edges()};
    const optimize::PenaltySum<double> penalty(problem);
    const optimize::Factors<double> base_factors{
        make_random_matrix(3, 12, 2), slice_columns(make_random_matrix(3, 40, 3), x.get_local_samples())};
    const optimize::Factors<double> target_factors{
        make_random_matrix(3, 12, 4), slice_columns(make_random_matrix(3, 40, 5), x.get_local_samples())};
    const Eigen::Vector3d scales(9, 0.1, 2);
    EXPECT_NEAR(penalty.compute_value({scales.asDiagonal() * base_factors.wt.read_on_host(),
                                       scales.cwiseInverse().asDiagonal() * base_factors.h.read_on_host()}),
                penalty.compute_value(base_factors), 1e-10);

    for (const optimize::FactorKind factor_kind : {optimize::FactorKind::kH, optimize::FactorKind::kW}) {
      const auto evaluate_penalty = [&](double t) {
        return penalty.compute_value(
            {base_factors.wt.read_on_host() +
                 (factor_kind == optimize::FactorKind::kW ? t : 0) *
                     (target_factors.wt.read_on_host() - base_factors.wt.read_on_host()),
             base_factors.h.read_on_host() +
                 (factor_kind == optimize::FactorKind::kH ? t : 0) *
                     (target_factors.h.read_on_host() - base_factors.h.read_on_host())});
      };
      const Matrix<double> f = optimize::get_local_factor<double>(x, base_factors, factor_kind);
      const Matrix<double> displacement =
          optimize::get_local_factor<double>(x, target_factors, factor_kind) - f;
      optimize::QuadraticSubproblem<double> bound{.negative_gradient_part = 0 * f};
      penalty.add_bound(factor_kind, base_factors, 1, bound);
      const double slope = get_world().reduce_sum(bound.compute_gradient(f).cwiseProduct(displacement).sum());
      EXPECT_NEAR((evaluate_penalty(1e-5) - evaluate_penalty(-1e-5)) / 2e-5, slope, 1e-7);
      EXPECT_LE(
          evaluate_penalty(1),
          evaluate_penalty(0) + slope +
              get_world().reduce_sum(bound.apply_hessian(displacement).cwiseProduct(displacement).sum()) / 2 +
              1e-10);
    }
  }
}

TEST(Penalties, CombinedPenaltiesAreMonotoneForEveryDescentSolver) {
  const Matrix<double> global_x = make_grouped_samples(14, 50, 3, 1);
  FitExtras<double> extras;
  for (int j = 0; j < 50; ++j) extras.classes.push_back(j % 3);
  for (const char* solver : {"hals", "mu", "amu", "fgd", "anls", "pg", "newton"}) {
    SCOPED_TRACE(solver);
    FitOptions options = make_fit_options(Model::kNmf, 3, 15);
    options.solver = solver;
    for (const auto& entry : optimize::get_penalty_table()) options.penalties[std::string(entry.name)] = 0.02;
    if (options.solver == "amu") {
      options.loss = kKullbackLeibler;
      options.penalties.erase("fisher");
    }
    const auto result = fit_global_matrix<double>(global_x, options, false, extras);
    expect_decreasing_objective(result.history.objective);
    expect_same_factorization(result, fit(MPI_COMM_SELF, global_x, options, extras));
  }
}

TEST(Penalties, L1IncreasesSparsityAndWeightsAreSizeInvariant) {
  const Matrix<double> global_x = make_random_matrix(30, 4, 1).cwiseAbs2() * make_random_matrix(4, 50, 2);
  FitOptions options = make_fit_options(Model::kNmf, 4, 40);
  options.tol = 0;
  const auto count_zeros = [](const Factorization<double>& result) {
    return (result.w.array() == 0).count();
  };
  const auto unpenalized_result = fit_global_matrix<double>(global_x, options);
  options.penalties = {{"l1-w", 0.2}};
  EXPECT_GT(count_zeros(fit_global_matrix<double>(global_x, options)), count_zeros(unpenalized_result) + 20);

  options.init = Init::kGiven;
  options.penalties = {{"l1-w", 0.02},         {"l1-h", 0.02},         {"l2", 0.01},
                       {"orthogonal-w", 0.01}, {"orthogonal-h", 0.01}, {"volume", 0.001}};
  options.solver = "anls";
  FitExtras<double> initial_factors;
  initial_factors.w = unpenalized_result.w;
  EXPECT_TRUE(
      is_near(fit_global_matrix<double>(3 * global_x.replicate(1, 2), options, false, initial_factors).w,
              fit_global_matrix<double>(global_x, options, false, initial_factors).w, 1e-7));
}

TEST(Penalties, OrthogonalityReducesInnerProducts) {
  const Matrix<double> global_x = make_grouped_samples(20, 60, 4, 1);
  FitOptions options = make_fit_options(Model::kNmf, 4);
  const auto compute_overlap = [&] {
    const Matrix<double> w = fit_global_matrix<float>(global_x, options).w;
    return (w.transpose() * w).sum() - 4;
  };
  const double unpenalized_result = compute_overlap();
  options.penalties = {{"orthogonal-w", 1}};
  EXPECT_LT(compute_overlap(), 0.2 * unpenalized_result);
}

TEST(Variants, HoyerSparsenessConstraintIsSatisfied) {
  const auto compute_sparseness = [](const Matrix<double>& f) {
    const double sqrt_dimension = std::sqrt(f.rows());
    return Matrix<double>((sqrt_dimension - f.colwise().sum().array() / f.colwise().norm().array()) /
                          (sqrt_dimension - 1));
  };
  Matrix<double> global_x = make_grouped_samples(30, 70, 5, 1);
  global_x.col(3).setZero();
  for (const auto& [w_sparseness, h_sparseness] : {std::pair{0.1, 0.6}, {0.8, 0.2}, {1.0, 0.95}}) {
    FitOptions options = make_fit_options(Model::kNmf, 4, 25);
    options.sparseness_w = w_sparseness;
    options.sparseness_h = h_sparseness;
    const auto result = fit_global_matrix<float>(global_x, options);
    EXPECT_TRUE(is_near(compute_sparseness(result.w), Matrix<double>::Constant(1, 4, w_sparseness), 1e-3));
    EXPECT_TRUE(is_near(compute_sparseness(result.h.transpose()),
                        Matrix<double>::Constant(1, 4, h_sparseness), 1e-3));
    expect_decreasing_objective(fit_global_matrix<double>(global_x, options).history.objective);
  }
}

TEST(Variants, SemiNmfFitsSignedData) {
  const Matrix<double> global_x =
      (make_random_matrix(15, 3, 1).array() - 0.5).matrix() * make_random_matrix(3, 50, 2);
  const auto result = fit_global_matrix<double>(global_x, make_fit_options(Model::kSemi, 3));
  EXPECT_TRUE(is_near(result.w * result.h, global_x, 1e-3));
  EXPECT_GE(result.h.minCoeff(), 0);
  EXPECT_EQ(result.empty_features, 0);
}

TEST(Variants, FixedColumnsKeepTheirValuesAndIndices) {
  const Matrix<double> w = (37 * make_random_matrix(20, 4, 1, 0.6)).cast<float>().cast<double>();
  const Matrix<double> global_x = w * make_random_matrix(4, 50, 2);
  FitExtras<double> initial_factors;
  initial_factors.w = w.leftCols(3);
  for (const auto& [model, solver] :
       {std::pair{Model::kNmf, "hals"}, {Model::kNmf, "amu"}, {Model::kIsp, "hals"}}) {
    FitOptions options = make_fit_options(model, 4);
    options.solver = solver;
    options.init = Init::kGiven;
    options.fix_w = {0, 2};
    const auto result = fit_global_matrix<float>(global_x, options, false, initial_factors);
    EXPECT_TRUE(result.w.col(0) == w.col(0) && result.w.col(2) == w.col(2));
    EXPECT_LT((result.w * result.h - global_x).norm() / global_x.norm(), model == Model::kIsp ? 0.2 : 0.02);
  }
}

}  // namespace
}  // namespace ispnmf::test
