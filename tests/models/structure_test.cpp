#include "models/isp/regularizer.hpp"

#include "models/neighbour_graph.hpp"
#include "models/resolve.hpp"
#include "support/mpi/reference.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

/// Holds the structure term of a random data set.
struct RegularizerFixture {
  RegularizerFixture(Index sample_count, Pairs pairs)
      : global_x(make_random_matrix(6, sample_count, 1)),
        x(distribute_matrix<double>(global_x)),
        options(make_resolved_options(sample_count, pairs)),
        neighbour_graph(x, options, null_observer),
        regularizer(x, options, neighbour_graph.get_edges(), false) {
    neighbour_graph.build_edges();
  }

  static FitOptions make_resolved_options(Index sample_count, Pairs pairs) {
    FitOptions options;
    options.rank = 3;
    options.pairs = pairs;
    return models::resolve_options(options, 6, sample_count);
  }

  models::RegularizerEvaluation<double> evaluate_term(const Matrix<double>& y, double alpha = 1,
                                                      Index draw_index = 0) {
    models::RegularizerEvaluation<double> evaluation;
    regularizer.evaluate_term(slice_columns(y, x.get_local_samples()), alpha, draw_index, evaluation);
    evaluation.gradient = gather_columns(evaluation.gradient.read_on_host());
    return evaluation;
  }

  Matrix<double> global_x;
  matrix::DataMatrix<double> x;
  FitOptions options;
  Observer null_observer;
  models::NeighbourGraph<double> neighbour_graph;
  models::NeighbourKlRegularizer<double> regularizer;
};

TEST(NeighbourKlRegularizer, RingEvaluationMatchesAllPairsReference) {
  for (const auto& [sample_count, thread_count] : {std::pair{3, 1}, {50, 1}, {301, 1}, {900, 3}}) {
    const ThreadCountGuard thread_guard(thread_count);
    RegularizerFixture fixture(sample_count, Pairs::kExact);
    const Matrix<double> y = 5 * make_random_matrix(3, sample_count, 2).array() + 100;
    const Matrix<double> p =
        reference::compute_joint_probabilities(fixture.global_x, fixture.options.perplexity.value());
    const models::RegularizerEvaluation<double> evaluation = fixture.evaluate_term(y, 4);
    EXPECT_NEAR(evaluation.kl, reference::compute_kl(p, y), 1e-9);
    EXPECT_TRUE(is_near(evaluation.gradient.read_on_host(), reference::compute_gradient(p, y, 4), 1e-9));
  }
}

TEST(NeighbourKlRegularizer, GradientMatchesFiniteDifferences) {
  constexpr double kStepSize = 1e-5;
  RegularizerFixture fixture(70, Pairs::kExact);
  const Matrix<double> y = 3 * make_random_matrix(3, 70, 2);
  for (const double alpha : {1.0, 4.0}) {
    const Matrix<double> gradient = fixture.evaluate_term(y, alpha).gradient.read_on_host();
    for (int seed = 3; seed < 7; ++seed) {
      const Matrix<double> direction = make_random_matrix(3, 70, seed, 0.3);
      const double objective_change = fixture.evaluate_term(y + kStepSize * direction, alpha).exaggerated_kl -
                                      fixture.evaluate_term(y - kStepSize * direction, alpha).exaggerated_kl;
      EXPECT_NEAR(objective_change / (2 * kStepSize), gradient.cwiseProduct(direction).sum(), 1e-8);
    }
  }
}

TEST(NeighbourKlRegularizer, SingleGroupWithHaloEqualsExactSum) {
  for (const auto& [sample_count, thread_count] : {std::pair{3, 1}, {200, 1}, {900, 3}}) {
    const ThreadCountGuard thread_guard(thread_count);
    const Matrix<double> y = 3 * make_random_matrix(3, sample_count, 2).array() + 100;
    const auto actual = RegularizerFixture(sample_count, Pairs::kSampled).evaluate_term(y);
    const auto expected = RegularizerFixture(sample_count, Pairs::kExact).evaluate_term(y);
    EXPECT_NEAR(actual.kl, expected.kl, 1e-12);
    EXPECT_TRUE(is_near(actual.gradient.read_on_host(), expected.gradient.read_on_host(), 1e-11));
    EXPECT_TRUE(is_near(actual.degree.read_on_host(), expected.degree.read_on_host(), 1e-11));
    EXPECT_TRUE(is_near(actual.row_scale_factors, expected.row_scale_factors, 1e-9));
  }
}

TEST(NeighbourKlRegularizer, SampledGradientIsUnbiasedAndSumsToZero) {
  constexpr Index kDrawCount = 36;
  const ThreadCountGuard thread_guard(2);
  RegularizerFixture fixture(2500, Pairs::kSampled);
  const Matrix<double> y = 20 * fixture.global_x.topRows(3);
  const models::RegularizerEvaluation<double> exact_evaluation =
      RegularizerFixture(2500, Pairs::kExact).evaluate_term(y);
  Matrix<double> mean_gradient = Matrix<double>::Zero(3, 2500);
  double single_draw_error = 0;
  for (Index draw_index = 0; draw_index < kDrawCount; ++draw_index) {
    const models::RegularizerEvaluation<double> evaluation = fixture.evaluate_term(y, 1, draw_index);
    EXPECT_NEAR(evaluation.kl, exact_evaluation.kl, 0.02);
    EXPECT_LT(evaluation.gradient.read_on_host().rowwise().sum().norm(), 1e-12);
    mean_gradient += evaluation.gradient.read_on_host() / kDrawCount;
    single_draw_error +=
        (evaluation.gradient.read_on_host() - exact_evaluation.gradient.read_on_host()).norm() / kDrawCount;
  }
  EXPECT_GT(single_draw_error, 0);
  // The error of an unbiased mean decreases as 1 / sqrt(n).
  EXPECT_LT((mean_gradient - exact_evaluation.gradient.read_on_host()).norm(),
            1.2 * single_draw_error / std::sqrt(kDrawCount));
}

}  // namespace
}  // namespace ispnmf::test
