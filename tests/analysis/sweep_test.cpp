#include "analysis/sweep.hpp"

#include "analysis/consensus.hpp"
#include "support/mpi/fitting.hpp"

namespace ispnmf::test {
namespace {

Matrix<double> make_planted_matrix(Index rank, int seed, double noise) {
  return make_random_matrix(40, rank, seed, 0.5) * make_random_matrix(rank, 60, seed + 100, 0.6) +
         noise * make_random_matrix(40, 60, seed + 200, 0.5);
}

/// Returns a matrix that is 1 at the held-out entries and 0 elsewhere.
Matrix<double> make_held_out_mask(Index feature_count, Index sample_count, std::uint64_t seed) {
  const analysis::Folds folds(feature_count, sample_count, seed);
  const auto feature_folds = folds.assign_folds(optimize::FactorKind::kW, {0, feature_count});
  const auto sample_folds = folds.assign_folds(optimize::FactorKind::kH, {0, sample_count});
  return Matrix<double>::NullaryExpr(feature_count, sample_count, [&](Index feature_index, Index j) {
    return feature_folds[feature_index] == sample_folds[j] ? 1.0 : 0.0;
  });
}

FitOptions make_held_out_options(double loss) {
  FitOptions options = make_fit_options(Model::kNmf, 3, 600);
  options.loss = loss;
  options.tol = 1e-10;
  options.init = Init::kRandom;
  options.seed = 4;
  return models::resolve_options(options, 40, 60);
}

TEST(HeldOut, MaskCoversOneTenthOfEachSampleAndFeature) {
  const Matrix<double> mask = make_held_out_mask(40, 60, 1);
  EXPECT_TRUE((mask.colwise().sum().array() == 4).all());
  EXPECT_TRUE((mask.rowwise().sum().array() == 6).all());
  EXPECT_NE(mask, make_held_out_mask(40, 60, 2));
}

TEST(HeldOut, FitIsStationaryOnTrainingEntriesAndReportsCorrectErrors) {
  const Matrix<double> x = make_planted_matrix(3, 1, 0.1);
  const Eigen::ArrayXXd held_out_entries = make_held_out_mask(40, 60, 4);
  Observer null_observer;
  for (const double loss : {kFrobenius, kKullbackLeibler}) {
    for (const bool is_sparse : {false, true}) {
      const auto held_out_fit = analysis::fit_with_held_out_entries(
          distribute_matrix<double>(x, is_sparse), make_held_out_options(loss), null_observer);
      const Matrix<double> h = gather_columns(held_out_fit.h);
      const Eigen::ArrayXXd reconstruction = held_out_fit.wt.transpose() * h;
      const Eigen::ArrayXXd residual = reconstruction - x.array();
      EXPECT_NEAR(
          held_out_fit.heldout_error,
          (held_out_entries * residual).matrix().norm() / (held_out_entries * x.array()).matrix().norm(),
          1e-9);
      EXPECT_NEAR(held_out_fit.training_error,
                  ((1 - held_out_entries) * residual).matrix().norm() /
                      ((1 - held_out_entries) * x.array()).matrix().norm(),
                  1e-9);
      const Matrix<double> gradient =
          (1 - held_out_entries) * residual * (reconstruction + 1e-12).pow(loss - 2);
      EXPECT_LT((held_out_fit.wt * gradient).cwiseProduct(h).cwiseAbs().maxCoeff(), 5e-3) << loss;
      EXPECT_LT((h * gradient.transpose()).cwiseProduct(held_out_fit.wt).cwiseAbs().maxCoeff(), 5e-3) << loss;
    }
  }
}

TEST(HeldOut, FactorsAreIndependentOfHeldOutEntries) {
  const Matrix<double> x = make_planted_matrix(3, 1, 0.1);
  FitOptions options = make_held_out_options(kFrobenius);
  options.max_iter = 10;
  Observer null_observer;
  EXPECT_EQ(analysis::fit_with_held_out_entries(distribute_matrix<double>(x), options, null_observer).wt,
            analysis::fit_with_held_out_entries(
                distribute_matrix<double>(x + 5 * make_held_out_mask(40, 60, 4)), options, null_observer)
                .wt);
}

TEST(Consensus, MatchesPermutedComponentsAndIgnoresAnOutlierFit) {
  const Matrix<double> w = make_random_matrix(30, 3, 1, 0.5).colwise().normalized();
  Matrix<double> bases(30, 12);
  bases << make_random_matrix(30, 3, 2).colwise().normalized(), w, w.rowwise().reverse(), w;
  const auto consensus = analysis::compute_consensus(bases, 3);
  EXPECT_TRUE(is_near(consensus.w, w, 1e-12));
  EXPECT_LT(consensus.stability, 0.8);
  EXPECT_NEAR(analysis::compute_consensus<double>(bases.rightCols(9), 3).stability, 1, 1e-6);
  EXPECT_TRUE(std::isnan(analysis::compute_consensus(w, 3).stability));
  EXPECT_TRUE(std::isnan(analysis::compute_consensus(w, 1).stability));
}

TEST(Sweep, ProcessGroupsMatchSerialResult) {
  const Matrix<double> x = make_planted_matrix(3, 2, 0.1);
  const auto options =
      analysis::resolve_options({{1, 3, 4, 41}, 3, make_fit_options(Model::kNmf, 0, 60)}, 40, 60);
  Observer null_observer;
  const auto distributed_data =
      preprocess::preprocess_samples(get_world(), extract_local_columns<double>(x, false), {});
  analysis::RankSweep<double> distributed_sweep(distributed_data, options, null_observer);
  distributed_sweep.run_fits();

  const parallel::Communicator self_comm = get_world().split_by_group(get_world().get_rank());
  auto dense_block = matrix::ColumnBlock<double>::make_dense_block(40, 60);
  std::copy_n(x.data(), x.size(), dense_block.values.data());
  const auto serial_data = preprocess::preprocess_samples(self_comm, std::move(dense_block), {});
  analysis::RankSweep<double> serial_sweep(serial_data, options, null_observer);
  serial_sweep.run_fits();

  const analysis::SweepTable table = distributed_sweep.build_table();
  EXPECT_THAT(table.heldout_error, testing::Pointwise(testing::NanSensitiveDoubleNear(1e-8),
                                                      serial_sweep.build_table().heldout_error));
  EXPECT_THAT(table.failure_counts, testing::ElementsAre(0, 0, 0, 3));
  EXPECT_EQ(table.recommend_rank(), 3);
  EXPECT_TRUE(is_near(distributed_sweep.get_consensus_basis(3), serial_sweep.get_consensus_basis(3), 1e-7));
  EXPECT_EQ(distributed_sweep.get_consensus_basis(41).size(), 0);

  ResultData result;
  analysis::save_sweep_table(table, result);
  const analysis::SweepTable loaded_table = analysis::load_sweep_table(result);
  EXPECT_EQ(get_attribute<Index>(result.attributes.at("/"), "recommended_rank"), 3);
  EXPECT_EQ(loaded_table.failure_counts, table.failure_counts);
  EXPECT_THAT(loaded_table.stability, testing::Pointwise(testing::NanSensitiveDoubleEq(), table.stability));
}

TEST(RankOptions, IdentityMatchesFormatVersion1) {
  const auto options = analysis::get_rank_option_table().parse_options({{"ranks", "2:6:2"}, {"loss", "kl"}});
  const Attributes expected{{"ranks", "2,4,6"}, {"restarts", Index{10}},  {"model", "nmf"},
                            {"loss", "kl"},     {"preprocess", "none"},   {"normalize", "none"},
                            {"seed", Index{0}}, {"max-iter", Index{500}}, {"tol", 5e-5}};
  EXPECT_THAT(analysis::encode_rank_identity(analysis::resolve_options(options, 40, 60)),
              testing::IsSupersetOf(expected));
}

TEST(RankOptions, RejectsPenaltiesAndUnsortedRanks) {
  analysis::SweepOptions options{.ranks = {3, 2}};
  EXPECT_THROW(analysis::resolve_options(options, 40, 60), OptionError);
  options.ranks = {2, 3};
  options.fit.penalties["l2"] = 1;
  EXPECT_THROW(analysis::resolve_options(options, 40, 60), OptionError);
}

}  // namespace
}  // namespace ispnmf::test
