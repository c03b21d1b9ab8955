#include <format>

#include <cmath>
#include <cstdlib>

#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class VariantCommand : public ProgramTest {
 protected:
  static Matrix<double> read_reconstruction(const std::string& path) {
    return read_dataset(path, "H") * read_dataset(path, "W").transpose();
  }
};

TEST_F(VariantCommand, BundledConfigsRunSuccessfully) {
  const Matrix<double> x =
      Matrix<double>::Random(60, 4).cwiseAbs() * Matrix<double>::Random(4, 30).cwiseAbs();
  std::vector<Index> labels(60);
  for (int j = 0; j < 60; ++j) labels[j] = j % 3;
  write_dense_matrix("data.h5", x, {{"labels", labels}});
  write_dense_matrix("counts.h5",
                     (3 * x).array().floor() * (Matrix<double>::Random(60, 30).array() > -0.5).cast<double>(),
                     {{"labels", labels}});
  for (const auto& config : std::filesystem::directory_iterator(ISPNMF_SOURCE "/configs")) {
    if (config.path().extension() != ".conf") continue;
    const bool is_count_data = read_file(config.path()).find("preprocess") != std::string::npos;
    const auto summary =
        run_and_parse_summary(std::format("fit {} -r 4 --labels labels --config '{}' -o out.h5 --overwrite",
                                          is_count_data ? "counts.h5" : "data.h5", config.path().string()));
    EXPECT_LT(summary["relative_error"], 0.9) << config;
  }
}

TEST_F(VariantCommand, NanIsRejectedOrImputed) {
  write_dense_matrix("data.h5", Matrix<double>{{1, 2}, {2, NAN}});
  write_file("data.csv", "a,b\n1,2\n2,NA\n");
  expect_input_error("fit data.h5 -r 1 -o out.h5", {"sample 1, feature 1", "--missing nan"});
  expect_input_error("fit data.csv -r 1 -o out.h5", {"line 3", "--missing nan"});
  for (const std::string input : {"data.h5", "data.csv"}) {
    run_and_parse_summary("fit -r 1 --model nmf --missing nan -o out.h5 --overwrite " + input, 2);
    EXPECT_NEAR(read_reconstruction("out.h5")(1, 1), 4, 1e-3);
  }
}

TEST_F(VariantCommand, HighUncertaintyDownweightsOutlier) {
  write_dense_matrix("data.h5", Matrix<double>{{1, 2, 3}, {2, 4, 6}, {3, 6, 90}});
  write_file("sigma.csv", "1,1,1\n1,1,1\n1,1,1000\n");
  write_file("other.csv", "1,1,1\n1,1,1\n1,1,10\n");
  write_file("short.csv", "1,1,1\n1,1,1\n");
  const std::string command = "fit data.h5 -r 1 --model nmf -o out.h5 ";
  run_and_parse_summary(command + "--uncertainties sigma.csv", 3);
  EXPECT_NEAR(read_reconstruction("out.h5")(2, 2), 9, 0.01);
  expect_input_error(command + "--uncertainties other.csv", {"another job", "--uncertainties"});
  expect_input_error(command + "--weights short.csv", {"short.csv", "2 samples", "3 samples"}, 2);
  expect_input_error(command + "--weights sigma.csv -o sigma.csv --overwrite", {"would replace the input"});
}

TEST_F(VariantCommand, ResultInitializesFitAndSupportsFixedW) {
  run_and_parse_summary("generate -o data.h5 --samples 100 --features 36");
  run_and_parse_summary("generate -o new.h5 --samples 7 --features 36 --seed 1");
  const auto first_summary = run_and_parse_summary("fit data.h5 -r 4 --model nmf -o first.h5");
  EXPECT_LE(run_and_parse_summary("fit data.h5 -r 4 --model nmf --init first.h5 --max-iter 1 -o next.h5",
                                  2)["objective"],
            first_summary["objective"].get<double>() + 1e-6);
  run_and_parse_summary("fit new.h5 -r 6 --model nmf --init first.h5 --fix-w all -o fixed_basis.h5", 3);
  EXPECT_EQ(read_dataset("fixed_basis.h5", "W").leftCols(4), read_dataset("first.h5", "W"));
  expect_input_error("fit data.h5 -r 3 --init first.h5 -o out.h5", {"first.h5", "36 x 4", "rank"}, 2);
  expect_input_error("fit data.h5 -r 6 --init first.h5 --fix-w 2-5 -o out.h5", {"--init", "6 to 6 columns"});
  expect_input_error("fit data.h5 -r 4 --init nndsvda -o out.h5", {"nndsvd, random or a result", "nndsvda"});
}

TEST_F(VariantCommand, HistoryRecordsStepSize) {
  run_and_parse_summary("generate -o data.h5 --samples 100 --features 36");
  for (const std::string model : {"isp", "nmf"}) {
    const std::string command = "fit data.h5 -r 4 --max-iter 9 -o out.h5 --overwrite --model " + model;
    run_and_parse_summary(command + " --solver gd --step 0.5");
    EXPECT_EQ(read_dataset("out.h5", "history/step"), Matrix<double>::Constant(9, 1, 0.5));
    run_and_parse_summary(command + " --solver fgd");
    EXPECT_GT(read_dataset("out.h5", "history/step").maxCoeff(), 1);
  }
}

TEST_F(VariantCommand, IncompatibleOptionsAreRejectedAndNamed) {
  write_dense_matrix("data.h5", Matrix<double>{{1, 2, 0}, {3, 4, 1}, {5, 6, 2}});
  write_sparse_matrix("sparse.h5", {2, 2}, {0, 2, 3}, {0, 1, 0}, {1, 2, 3});
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"--solver anls", {"--solver anls", "--model isp"}},
      {"--solver fgd --pairs sampled", {"--solver fgd", "--pairs sampled"}},
      {"--loss is", {"--loss", "--model isp"}},
      {"--model nmf --loss kl --solver hals", {"--solver hals", "--loss"}},
      {"--model nmf --loss is", {"zero", "sample 0, feature 2"}},
      {"--model nmf --step 1", {"--step", "--solver gd"}},
      {"--model nmf --fisher 1", {"--fisher", "--labels"}},
      {"--model nmf --fix-w 0", {"--fix-w", "--init"}},
      {"--model nmf --graph-neighbours 2", {"--graph-neighbours", "--graph"}},
      {"--model nmf --sparseness-w 0.5 --solver mu", {"--sparseness-w", "--solver mu"}},
      {"--model nmf --missing absent", {"--missing absent", "sparse"}},
      {"--model semi --l1-w 0.1", {"--model semi", "--l1-w"}},
      {"--model pca --l2 0.1", {"--model pca", "--l2"}},
      {"--solver lbfgs", {"hals|amu|mu"}}};
  for (const auto& [options, expected_substrings] : cases)
    expect_input_error("fit data.h5 -r 2 -o out.h5 " + options, expected_substrings);
  expect_input_error("fit sparse.h5 -r 1 --model nmf --loss is -o out.h5", {"zero", "sample 1, feature 1"});
}

TEST_F(VariantCommand, VariantsMatchReferenceImplementationsAndExpectedProperties) {
  const char* python_path = std::getenv("ISPNMF_PYTHON");
  if (python_path == nullptr)
    GTEST_SKIP() << "set ISPNMF_PYTHON to a Python with h5py, SciPy and scikit-learn";
  const ProcessResult result = run_shell(
      std::format("'{}' '{}/tests/python/solvers.py' '{}'", python_path, ISPNMF_SOURCE, ISPNMF_PROGRAM));
  std::cout << result.standard_output;
  EXPECT_EQ(result.exit_code, 0) << result.standard_error;
  if (result.exit_code == 0 && result.standard_error.find("skipped") != std::string::npos)
    GTEST_SKIP() << "ISPNMF_DATA does not contain the datasets for tests/python/solvers.py";
}

}  // namespace
}  // namespace ispnmf::test
