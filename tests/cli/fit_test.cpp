#include <format>

#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class FitCommand : public ProgramTest {
 protected:
  static void generate_dataset(const std::string& options = "") {
    run_and_parse_summary(
        "generate -o data.h5 --overwrite --samples 300 --features 64 --classes 4 --parts 12 " + options);
  }
};

TEST_F(FitCommand, DeviceGpuWithoutAVisibleGpuIsRefused) {
  generate_dataset();
  setenv("CUDA_VISIBLE_DEVICES", "-1", /*replace=*/1);
  for (const int process_count : {1, 2})
    expect_input_error("fit data.h5 -r 4 --device gpu -o out.h5", {"--device gpu requires CUDA, but "},
                       process_count);
  expect_input_error("fit data.h5 -r 4 --device tpu -o out.h5", {"--device", "cpu|gpu"});
  EXPECT_GT(run_and_parse_summary("fit data.h5 -r 4 --device cpu -o out.h5")["iterations"], 0);
}

TEST_F(FitCommand, WritesDocumentedHdf5Layout) {
  generate_dataset();
  const auto summary = run_and_parse_summary("fit data.h5 -r 8 --clusters 4 --labels labels -o out.h5", 2);
  const auto file_info = run_and_parse_summary("info out.h5");
  const int iteration_count = summary["iterations"];
  const std::map<std::string, std::vector<int>> expected_shapes{{"W", {64, 8}},
                                                                {"H", {300, 8}},
                                                                {"embedding", {300, 8}},
                                                                {"clusters", {300}},
                                                                {"labels", {300}},
                                                                {"history/objective", {iteration_count}},
                                                                {"history/relative_error", {iteration_count}},
                                                                {"history/seconds", {iteration_count}},
                                                                {"history/kl", {iteration_count}}};
  for (const auto& [dataset_name, expected_shape] : expected_shapes)
    EXPECT_EQ(file_info["datasets"][dataset_name], expected_shape) << dataset_name;
  for (const char* attribute_name : {"format_version", "version", "stop_reason", "objective",
                                     "relative_error", "input_path", "input_fingerprint", "nmi"}) {
    EXPECT_EQ(file_info.at(attribute_name), summary.at(attribute_name));
  }
  EXPECT_EQ(file_info["image_shape"], (std::vector{8, 8}));
  EXPECT_EQ(file_info["options"]["perplexity"], 7);
  EXPECT_EQ(summary["stop_reason"], "converged");
  EXPECT_GT(summary["nmi"], 0.8);
  EXPECT_THAT(read_directory_files(), testing::ElementsAre(testing::Key("data.h5"), testing::Key("out.h5")));

  const Matrix<double> x = read_dataset("data.h5", "X");
  const Matrix<double> residual = x - read_dataset("out.h5", "H") * read_dataset("out.h5", "W").transpose();
  const double expected_relative_error =
      std::sqrt(residual.rowwise().squaredNorm().cwiseQuotient(x.rowwise().squaredNorm()).mean());
  EXPECT_NEAR(summary["relative_error"], expected_relative_error, 1e-5);
}

TEST_F(FitCommand, PreservesSampleNamesAndReadsStringLabels) {
  const List sample_names = std::vector<std::string>{"a", "b", "çà", "d"};
  write_dense_matrix(
      "data.h5", Matrix<double>{{9, 1}, {1, 8}, {8, 1}, {0, 7}},
      {{"sample_names", sample_names}, {"kind", std::vector<std::string>{"x", "y", "x", "y"}}});
  EXPECT_EQ(run_and_parse_summary("fit data.h5 -r 2 --clusters 2 --labels kind -o out.h5", 5)["accuracy"], 1);
  EXPECT_EQ(run_and_parse_summary("info out.h5")["datasets"]["sample_names"], std::vector{4});
  EXPECT_THAT(read_file("out.h5"), HasSubstr("çà"));
}

TEST_F(FitCommand, PrintsInputShapeAndStopReasonUnlessQuiet) {
  generate_dataset();
  const ProcessResult result = run_program("fit data.h5 -r 4 --max-iter 1 -o out.h5", 2);
  EXPECT_THAT(result.standard_output, testing::ContainsRegex("^[^\n]*300 samples \\(rows\\) x 64 features"));
  EXPECT_THAT(result.standard_output, HasSubstr("iteration limit"));
  EXPECT_THAT(result.standard_output, HasSubstr("Took"));
  EXPECT_EQ(read_object_attributes("out.h5")["stop_reason"], Value("max_iter"));
  EXPECT_EQ(run_program("fit data.h5 -r 4 --quiet --overwrite -o out.h5").standard_output, "");
}

TEST_F(FitCommand, PrintsProgressBarOnlyOnTerminal) {
  generate_dataset();
  const std::string command =
      build_command_line("fit data.h5 -r 4 --tol 0 --max-iter 999999 --time-limit 1.5 -o out.h5", 2);
  write_file("on-terminal.sh", "stty cols 90; " + command);
  EXPECT_THAT(run_shell("script -qc 'sh on-terminal.sh' /dev/null").standard_output,
              testing::ContainsRegex("\r  iterations \\[.*left"));
  EXPECT_THAT(run_shell(command).standard_output, testing::Not(HasSubstr("\r")));
}

TEST_F(FitCommand, FlagsOverrideConfigFileWithBomAndCrlf) {
  generate_dataset();
  write_file("options.conf",
             "\xEF\xBB\xBF# from Windows\r\n\r\nRank = 3\r\nMODEL=NMF\r\nmax_iter = 7  # short\r\ninit = "
             "\"random\"\r\ntol = 0");
  run_and_parse_summary("fit data.h5 --config options.conf --max-iter 5 -o out.h5", 2);
  const auto options = run_and_parse_summary("info out.h5")["options"];
  EXPECT_EQ(options["rank"], 3);
  EXPECT_EQ(options["model"], "nmf");
  EXPECT_EQ(options["init"], "random");
  EXPECT_EQ(options["max-iter"], 5);
}

TEST_F(FitCommand, PrintsVersionOnceAndExamplesInHelp) {
  EXPECT_THAT(run_program("--version", 2).standard_output, testing::MatchesRegex("ispnmf [0-9.]+\n"));
  for (const std::string command : {"", "fit", "generate", "info"})
    EXPECT_THAT(run_program(command + " --help").standard_output, HasSubstr("Examples:"));
}

TEST_F(FitCommand, SortsSparseIndicesAndSumsDuplicates) {
  write_sparse_matrix("unsorted.h5", {2, 3}, {0, 5, 6}, {2, 2, 0, 0, 1, 1}, {1, 2, 3, 4, 5, 6});
  write_sparse_matrix("canonical.h5", {2, 3}, {0, 3, 4}, {0, 1, 2, 1}, {7, 5, 3, 6});
  EXPECT_EQ(run_and_parse_summary("fit unsorted.h5 -r 1 -o a.h5", 2)["input_fingerprint"],
            run_and_parse_summary("fit canonical.h5 -r 1 -o b.h5")["input_fingerprint"]);
}

TEST_F(FitCommand, FitsLargeSparseMatrixWithinMemoryBound) {
  constexpr Index kDimension = 100'000;
  std::vector<Index> indptr{0};
  std::vector<Index> indices;
  for (Index j = 0; j < kDimension; ++j) {
    indptr.push_back(j + 1);
    indices.push_back(j * j % kDimension);
  }
  write_sparse_matrix("data.h5", {kDimension, kDimension}, indptr, indices,
                      std::vector<double>(kDimension, 1));
  const auto summary = run_and_parse_summary("fit data.h5 --model nmf -r 5 --clusters 3 -o out.h5", 2);
  EXPECT_LT(summary["relative_error"], 1);
  EXPECT_LT(summary["peak_memory_bytes"], kIsSanitized ? 2e9 : 200e6);
  EXPECT_EQ(run_and_parse_summary("info data.h5")["stored"], kDimension);
}

TEST_F(FitCommand, GeneratedDataDependsOnSeedButNotProcessCount) {
  for (const std::string data_kind : {"images", "counts"}) {
    const std::string command = "generate --overwrite --samples 50 --features 100 --kind " + data_kind;
    run_and_parse_summary(command + " -o one.h5");
    run_and_parse_summary(command + " -o three.h5", 3);
    run_and_parse_summary(command + " -o other.h5 --seed 1");
    EXPECT_TRUE(have_identical_results("one.h5", "three.h5"));
    EXPECT_FALSE(have_identical_results("one.h5", "other.h5"));
  }
}

}  // namespace
}  // namespace ispnmf::test
