#include <ranges>

#include "ispnmf/transform.hpp"
#include "support/mpi/fitting.hpp"
#include "support/mpi/reference.hpp"

namespace ispnmf::test {
namespace {

TEST(SamplePenalty, TransformOfTheTrainingDataReturnsTheFittedCoefficients) {
  const Matrix<double> global_x = 300 * make_grouped_samples(30, 120, 3, 2);
  const Matrix<double> x = slice_columns(global_x, get_local_range(global_x.cols()));
  std::vector<FitOptions> cases(10, make_fit_options(Model::kNmf, 3));
  cases[0].penalties["orthogonal-h"] = 1;
  cases[1].penalties["volume"] = 0.1;
  cases[2].penalties = {{"l1-w", 0.1}, {"l1-h", 0.1}};
  cases[3].penalties["orthogonal-w"] = 0.1;
  cases[4].sparseness_h = 0.3;
  cases[5].solver = "local";
  cases[6].penalties["volume"] = 0.1;
  cases[5].loss = cases[6].loss = kKullbackLeibler;
  cases[7].sparseness_h = 0.6;
  cases[7].normalize = Normalize::kL2;
  cases[8].penalties["graph"] = 10;
  cases[9] = make_fit_options(Model::kIsp, 3);
  cases[9].penalties = {{"l1-h", 0.1}, {"orthogonal-h", 0.1}};
  for (const auto& [case_index, options] : std::views::enumerate(cases)) {
    const Factorization<double> model = fit(get_world().get_handle(), x, options);
    const Matrix<double> expected_h = gather_columns(model.h);
    const Matrix<double> actual_h = gather_columns(transform(get_world().get_handle(), model, x).h);
    EXPECT_LT((actual_h - expected_h).norm(), 0.02 * expected_h.norm()) << case_index;

    // A sample's coefficients do not depend on the rest of its batch, which determines the data unit.
    Matrix<double> mixed_x = x;
    if (mixed_x.cols() > 0) mixed_x.col(0) *= 64;
    const Matrix<double> mixed_h = gather_columns(transform(get_world().get_handle(), model, mixed_x).h);
    EXPECT_TRUE(mixed_h.rightCols(1).isApprox(actual_h.rightCols(1), 1e-4)) << case_index;
  }
}

TEST(SamplePenalty, ConstrainsSamplesThatWereNotFitted) {
  const Matrix<double> global_x = make_grouped_samples(30, 120, 3, 2);
  const Range local_range = get_local_range(global_x.cols());
  const Matrix<double> x = slice_columns(global_x, local_range);
  // Mixtures of two samples, which plain least squares represents with several components.
  const Matrix<double> global_mixtures = 0.9 * global_x + 0.1 * global_x.rowwise().reverse();
  const Matrix<double> mixtures = slice_columns(global_mixtures, local_range);
  FitOptions options = make_fit_options(Model::kNmf, 3);
  options.penalties["orthogonal-h"] = 1;
  Factorization<double> model = fit(get_world().get_handle(), x, options);
  const auto compute_overlap = [&] {
    const Matrix<double> h = gather_columns(transform(get_world().get_handle(), model, mixtures).h);
    return 1 - h.colwise().maxCoeff().sum() / h.sum();
  };
  const double penalized_overlap = compute_overlap();
  model.model_data = {};
  EXPECT_LT(penalized_overlap, compute_overlap() / 2);
}

TEST(StructureTerm, SinglePrecisionKlOfDuplicateSamplesIsThatOfTheEmbedding) {
  for (const Index distinct_count : {3, 4}) {
    const Matrix<double> x = make_random_matrix(12, distinct_count, 1, 0.6).replicate(1, 25);
    const FitOptions options = make_fit_options(Model::kIsp, distinct_count);
    const Factorization<double> model = fit_global_matrix<float>(x, options);
    const Matrix<double> p =
        reference::compute_joint_probabilities(x.colwise().normalized(), model.options.perplexity.value());
    EXPECT_GE(std::ranges::min(model.history.kl), 0);
    EXPECT_NEAR(model.history.kl.back(), reference::compute_kl(p, model.embedding), 2e-3);
    // Rounding separates the duplicates, after which the KL can fall below that of double precision.
    EXPECT_NEAR(model.history.kl.front(), fit_global_matrix<double>(x, options).history.kl.front(), 1e-4);
  }
}

}  // namespace
}  // namespace ispnmf::test
