#include <format>

#include <cstdlib>
#include <set>

#include "core/grouping.hpp"
#include "core/random.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class Subspace : public ProgramTest {
 protected:
  const std::string job_arguments_ = "subspace data.h5 --clusters 3 --labels labels --threads 1 ";

  void SetUp() override {
    ProgramTest::SetUp();
    run_and_parse_summary(
        "generate -o data.h5 --kind subspaces --samples 240 --features 80 --classes 3 --subspace-dim 6");
  }
};

TEST_F(Subspace, EveryMethodRecoversGeneratedSubspaces) {
  for (int process_count = 0; const std::string method : {"mf-ldlrr", "lrr", "lrsc", "ssc"}) {
    const auto summary = run_and_parse_summary(job_arguments_ + "-o out.h5 --overwrite --method " + method,
                                               1 + ++process_count % 3);
    EXPECT_EQ(summary["command"], "subspace");
    EXPECT_EQ(summary["method"], method);
    EXPECT_GE(summary["accuracy"], 0.99);
    EXPECT_EQ(read_dataset("out.h5", "embedding").cols(), 3);
    EXPECT_EQ(read_dataset("out.h5", "history/residual").rows(), summary["iterations"]);
    const Vector<double> outlier_scores = read_dataset("out.h5", "outlier_score");
    EXPECT_EQ(outlier_scores[summary["top_outliers"][0].get<Index>()], outlier_scores.maxCoeff());
  }
}

TEST_F(Subspace, StoresTopOutliersAsExamplesAndExportsOutlierScores) {
  run_and_parse_summary("generate -o images.h5 --samples 100 --features 64 --classes 2");
  const auto summary = run_and_parse_summary("subspace images.h5 --clusters 2 -o out.h5", 2);
  const std::vector<Index> top_outlier_indices = summary["top_outliers"];
  EXPECT_EQ(top_outlier_indices.size(), 12);
  EXPECT_TRUE(read_dataset("out.h5", "examples/X")
                  .isApprox(read_dataset("images.h5", "X")(top_outlier_indices, Eigen::indexing::all), 1e-5));
  EXPECT_EQ(run_and_parse_summary("info out.h5")["options"]["subspace-dim"], 9);
  run_and_parse_summary("export out.h5 -o tables");
  EXPECT_THAT(read_file("tables/samples.csv"), HasSubstr("outlier_score"));
  run_and_parse_summary("export out.h5 -o out.h5ad");
  EXPECT_EQ(read_dataset("out.h5ad", "obs/outlier_score"), read_dataset("out.h5", "outlier_score"));
}

TEST_F(Subspace, ResumesBitwiseIdenticallyFromEveryPhase) {
  const std::string command = job_arguments_ + "--max-iter 3 ";
  run_and_parse_summary(command + "-o uninterrupted.h5");
  std::set<std::string> checkpoint_phases;
  while (!checkpoint_phases.contains("clusters")) {
    ASSERT_EQ(run_program(command + "-o out.h5 --time-limit 0.001").exit_code, 75);
    checkpoint_phases.insert(run_and_parse_summary("info out.h5.ckpt")["phase"].get<std::string>());
  }
  run_and_parse_summary(command + "-o out.h5");
  EXPECT_TRUE(have_identical_results("out.h5", "uninterrupted.h5"));
  EXPECT_THAT(checkpoint_phases,
              testing::UnorderedElementsAre("svd", "iterations", "neighbours", "clusters"));
}

TEST_F(Subspace, ResumesWithDifferentProcessCount) {
  for (const std::string method : {"mf-ldlrr", "ssc"}) {
    const std::string command = job_arguments_ + "--precision double --overwrite --method " + method;
    run_and_parse_summary(command + " -o uninterrupted.h5");
    for (const int process_count : {1, 1, 1, 3})
      ASSERT_EQ(run_program(command + " -o out.h5 --time-limit 0.001", process_count).exit_code, 75);
    run_and_parse_summary(command + " -o out.h5", 2);
    EXPECT_TRUE(read_dataset("out.h5", "outlier_score")
                    .isApprox(read_dataset("uninterrupted.h5", "outlier_score"), 1e-7));
    EXPECT_EQ(read_dataset("out.h5", "clusters"), read_dataset("uninterrupted.h5", "clusters"));
  }
}

TEST_F(Subspace, SkipsFinishedJobUnlessStoppingCriteriaRequireMoreIterations) {
  run_and_parse_summary(job_arguments_ + "-o uninterrupted.h5");
  EXPECT_EQ(run_and_parse_summary(job_arguments_ + "-o out.h5 --max-iter 4")["stop_reason"], "max_iter");
  EXPECT_THAT(run_program(job_arguments_ + "-o out.h5 --max-iter 4").standard_output,
              HasSubstr("already finished"));
  EXPECT_EQ(run_and_parse_summary(job_arguments_ + "-o out.h5")["stop_reason"], "converged");
  EXPECT_TRUE(have_identical_results("out.h5", "uninterrupted.h5"));
  EXPECT_THAT(run_program(job_arguments_ + "-o out.h5 --max-iter 999").standard_output,
              HasSubstr("already finished"));
  expect_input_error(job_arguments_ + "-o out.h5 --method ssc", {"another job", "--method"});
}

TEST_F(Subspace, WarnsWhenSubspaceCountExceedsClusterCount) {
  run_and_parse_summary(
      "generate -o noiseless.h5 --kind subspaces --samples 300 --classes 5 --subspace-dim 3 --noise 0");
  const ProcessResult result = run_program("subspace noiseless.h5 --clusters 2 -o out.h5 --quiet");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.standard_error, HasSubstr("raise --clusters"));
}

TEST_F(Subspace, RejectsInvalidOptions) {
  expect_input_error("subspace data.h5 -o out.h5", {"--clusters"});
  expect_input_error("subspace data.h5 -o out.h5 --clusters 241", {"only 240 samples"}, 2);
  expect_input_error(job_arguments_ + "-o out.h5 --lambda 0", {"--lambda"});
  expect_input_error(job_arguments_ + "-o out.h5 --method ssc --subspace-dim 3", {"do not apply"});
  expect_input_error(job_arguments_ + "-o out.h5 --preprocess log1p", {"negative"});
  expect_input_error(job_arguments_ + "-o data.h5 --overwrite", {"data.h5"});
  expect_input_error("generate -o other.h5 --samples 9 --subspace-dim 2", {"--kind subspaces"});
}

TEST_F(Subspace, ClustersAll38SubjectsOfExtendedYaleB) {
  ISPNMF_NEEDS_DATA(path, "yaleb.h5");
  const Vector<double> labels = read_dataset(path, "labels");
  std::vector<Index> permutation = make_indices(labels.size());
  std::ranges::sort(permutation, {},
                    [rng = Random(0, RandomStreamId::kGroups)](Index j) { return rng.draw_bits(j); });
  const Vector<double> shuffled_labels = labels(permutation);
  write_dense_matrix("faces.h5", read_dataset(path, "X")(permutation, Eigen::indexing::all),
                     {{"labels", std::vector<double>(shuffled_labels.begin(), shuffled_labels.end())}});
  EXPECT_GE(run_and_parse_summary("subspace faces.h5 --clusters 38 --labels labels -o out.h5")["accuracy"],
            0.97);
}

}  // namespace
}  // namespace ispnmf::test
