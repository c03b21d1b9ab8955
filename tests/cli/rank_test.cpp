#include <format>

#include "core/random.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

using Rank = ProgramTest;

/// Returns the product of two uniform random factors with 50% zeros, plus Gaussian noise with a standard
/// deviation of 0.2 times the mean entry. Negative entries are clamped to 0.
Matrix<double> make_noisy_product(Index sample_count, Index feature_count, Index rank, int seed) {
  const Random rng(seed, RandomStreamId::kGeneratedModel);
  const auto make_factor = [&](Index row_count, Index row_offset) -> Matrix<double> {
    return Matrix<double>::NullaryExpr(row_count, rank, [&](Index i, Index k) {
      return std::max(0.0, 2 * rng.draw_uniform(i + row_offset, k) - 1);
    });
  };
  const Matrix<double> noiseless_product =
      make_factor(sample_count, 0) * make_factor(feature_count, sample_count).transpose();
  const Matrix<double> noise = Matrix<double>::NullaryExpr(
      sample_count, feature_count, [&](Index j, Index f) { return rng.draw_normal(j, rank + f); });
  return (noiseless_product + 0.2 * noiseless_product.mean() * noise).cwiseMax(0);
}

TEST_F(Rank, RecoversTrueRankOfNoisyData) {
  int correct_rank_count = 0;
  for (int seed = 0; seed < 10; ++seed) {
    const Index rank = 2 + seed;
    write_dense_matrix("data.h5", make_noisy_product(200, 80, rank, seed));
    correct_rank_count +=
        run_and_parse_summary(
            "rank data.h5 --ranks 1:14 --restarts 5 --threads 1 -o out.h5 --overwrite")["recommended_rank"] ==
                rank
            ? 1
            : 0;
  }
  std::cout << "planted ranks found: " << correct_rank_count << " of 10\n";
  EXPECT_GE(correct_rank_count, 9);
}

TEST_F(Rank, ConsensusClustersLeukaemiaSamples) {
  ISPNMF_NEEDS_DATA(path, "all_aml.h5");
  const double accuracy =
      run_and_parse_summary(std::format("rank {} --ranks 3 --labels labels -o out.h5", path), 2)["accuracy"];
  std::cout << "misclassified samples: " << 38 * (1 - accuracy) << " of 38\n";
  EXPECT_GE(38 * accuracy, 35.5);
}

TEST_F(Rank, ReportsUndefinedMetricsAndFailedFits) {
  write_dense_matrix("data.h5", make_noisy_product(30, 3, 2, 1));
  const ProcessResult result = run_program("rank data.h5 --ranks 1:4 --restarts 1 -o out.h5 --json", 3);
  ASSERT_EQ(result.exit_code, 0) << result.standard_error;
  EXPECT_THAT(result.standard_error, testing::AllOf(HasSubstr("undefined"), HasSubstr("(1 failed)")));
  const auto sweep_rows = result.parse_json()["sweep"];
  for (const auto& sweep_row : sweep_rows) {
    EXPECT_TRUE(sweep_row["stability"].is_null());
    EXPECT_EQ(sweep_row["heldout_error"].is_null(), sweep_row["rank"] == 4);
  }
  EXPECT_EQ(run_and_parse_summary("info out.h5")["sweep"], sweep_rows);
  EXPECT_EQ(run_and_parse_summary("rank data.h5 --ranks 1:4 --restarts 1 -o out.h5")["sweep"], sweep_rows);
}

TEST_F(Rank, ConsensusFitsHeldOutEntries) {
  write_dense_matrix("data.h5", Eigen::Matrix2d{{1, 2}, {2, 4}});
  EXPECT_LT(run_and_parse_summary("rank data.h5 --ranks 1 --seed 1 -o out.h5")["relative_error"], 1e-5);
}

TEST_F(Rank, ResultIsValidModelInputForOtherCommands) {
  const Matrix<double> x = make_noisy_product(60, 30, 3, 1);
  write_dense_matrix("data.h5", x);
  const auto summary = run_and_parse_summary("rank data.h5 --ranks 1:5:2 --restarts 3 -o out.h5", 2);
  EXPECT_EQ(read_object_attributes("out.h5")["recommended_rank"], Value(Index{3}));
  EXPECT_EQ(read_dataset("out.h5", "W"), read_dataset("out.h5", "consensus/3/W"));
  EXPECT_EQ(read_dataset("out.h5", "consensus/5/W").cols(), 5);
  EXPECT_NEAR((x - read_dataset("out.h5", "H") * read_dataset("out.h5", "W").transpose()).norm() / x.norm(),
              summary["relative_error"], 1e-4);
  run_and_parse_summary("transform out.h5 data.h5 -o transformed.h5");
  EXPECT_EQ(read_dataset("transformed.h5", "clusters"), read_dataset("out.h5", "clusters"));
  run_and_parse_summary("fit data.h5 -r 3 --init out.h5 -o fit.h5");
  run_and_parse_summary("export out.h5 -o tables");
  run_and_parse_summary("report out.h5 transformed.h5 -o page.html");
}

TEST_F(Rank, InterruptedSweepHasPartialSummaryAndResumesBitwiseIdentically) {
  write_dense_matrix("data.h5", make_noisy_product(40, 20, 3, 1));
  const std::string job_arguments = "rank data.h5 --ranks 2:3 --restarts 2 --max-iter 2 --threads 1 ";
  for (const int process_count : {1, 2}) {
    run_and_parse_summary(job_arguments + "-o uninterrupted.h5 --overwrite", process_count);
    std::filesystem::remove("out.h5");
    int interruption_count = 0;
    nlohmann::json partial_summary;
    for (; interruption_count < 30 &&
           run_program(job_arguments + "-o out.h5 --time-limit 0.001", process_count).exit_code == 75;
         ++interruption_count) {
      if (const auto checkpoint_summary = run_and_parse_summary("info out.h5.ckpt");
          checkpoint_summary["fits"] == 2)
        partial_summary = checkpoint_summary;
    }
    EXPECT_GE(interruption_count, 2);
    EXPECT_EQ(partial_summary["recommended_rank"], 2);
    EXPECT_EQ(partial_summary["sweep"][1]["fits"], 0);
    EXPECT_TRUE(have_identical_results("out.h5", "uninterrupted.h5"));
  }
}

TEST_F(Rank, RejectsInvalidArguments) {
  write_dense_matrix("data.h5", make_noisy_product(30, 8, 2, 1));
  write_dense_matrix("one.h5", Matrix<double>::Ones(1, 8));
  expect_input_error("rank data.h5 -o out.h5", {"--ranks is missing"});
  for (const char* rank_range : {"0:3", "5:2", "2:6:0", "two", "2:"})
    expect_input_error(std::format("rank data.h5 -o out.h5 --ranks {}", rank_range), {"--ranks must be"});
  expect_input_error("rank data.h5 -o out.h5 --ranks 9:12", {"at most 8"}, 2);
  expect_input_error("rank data.h5 -o out.h5 --ranks 2 --model isp", {"--model nmf"});
  expect_input_error("rank data.h5 -o out.h5 --ranks 2 --loss is", {"frobenius or kl"});
  expect_input_error("rank one.h5 -o out.h5 --ranks 1", {"two samples"}, 2);
}

}  // namespace
}  // namespace ispnmf::test
