#include "optimize/batch_hals.hpp"

#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

TEST(BatchHals, CostMatchesItsDefinitionAndDecreases) {
  constexpr Index kFeatureCount = 15;
  constexpr Index kSampleCount = 45;
  constexpr Index kRank = 3;
  const auto get_batch_index = [](Index j) { return j < 6 ? 2 : static_cast<std::int32_t>(j % 2); };
  const Matrix<double> values = make_random_matrix(kFeatureCount, kSampleCount, 1, 0.6);
  const Range local_range = get_local_range(kSampleCount);
  SampleBatches batches{{"a", "b", "c"}, {}};
  for (Index j = local_range.first; j < local_range.end(); ++j) batches.indices.push_back(get_batch_index(j));

  const auto compute_reference_cost = [&](const optimize::Factors<double>& factors) {
    const Matrix<double> h = gather_columns(factors.h.read_on_host());
    double cost = 0;
    for (Index j = 0; j < kSampleCount; ++j) {
      const Vector<double> offset =
          factors.batch_wt.middleCols(get_batch_index(j) * kFeatureCount, kFeatureCount).transpose() *
          h.col(j);
      cost += (values.col(j) - factors.wt.read_on_host().transpose() * h.col(j) - offset).squaredNorm() +
              optimize::kBatchOffsetWeight * offset.squaredNorm();
    }
    return cost / 7;
  };

  for (const bool is_sparse : {false, true}) {
    const auto x = distribute_matrix<double>(values, is_sparse);
    optimize::BatchHals<double> update(x, batches, 7);
    optimize::Factors<double> factors{
        make_random_matrix(kRank, kFeatureCount, 2),
        Matrix<double>(slice_columns(make_random_matrix(kRank, kSampleCount, 3), local_range))};
    update.evaluate_factors(factors);
    const MirroredMatrix<double> gradient = Matrix<double>(Matrix<double>::Zero(kRank, local_range.count));
    const MirroredMatrix<double> curvature = Matrix<double>(Matrix<double>::Zero(1, local_range.count));
    const optimize::ProximalTerm<double> proximal_term{gradient, curvature, 1, 1};
    for (int iteration = 0; iteration < 5; ++iteration) {
      EXPECT_NEAR(factors.cost, compute_reference_cost(factors), 1e-10);
      optimize::Factors<double> previous_factors = factors;
      MirroredMatrix<double> previous_h = factors.h;
      update.update_factors({previous_factors.h, &proximal_term, &previous_h}, factors);
      EXPECT_LT(factors.cost, previous_factors.cost);
    }
    for (const double scale : {0.99, 1.01}) {
      optimize::Factors<double> perturbed_factors = factors;
      perturbed_factors.batch_wt *= scale;
      EXPECT_GT(compute_reference_cost(perturbed_factors), factors.cost);
    }
  }
}

}  // namespace
}  // namespace ispnmf::test
