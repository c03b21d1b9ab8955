#include "support/program/anndata_file.hpp"

namespace ispnmf::test {
namespace {

class RawCounts : public ProgramTest {
 protected:
  static void write_cells(const std::string& path, const std::map<std::string, Matrix<double>>& matrices,
                          bool is_logged = false) {
    write_anndata(path, {matrices, make_names("c", 30), make_names("g", 8), {}, is_logged});
  }

  static std::string find_counts(const std::map<std::string, Matrix<double>>& matrices,
                                 bool is_logged = false) {
    write_cells("x.h5ad", matrices, is_logged);
    return run_and_parse_summary("info x.h5ad --raw-counts yes")["dataset"];
  }

  const Matrix<double> counts_ = make_counts(30, 8);
  const Matrix<double> logged_ = counts_.array().log1p();
  const Matrix<double> scaled_ = logged_.array() - 1.5;
};

TEST_F(RawCounts, SelectsTheMatrixByItsValuesAndThenByItsName) {
  EXPECT_EQ(find_counts({{"X", counts_}, {"layers/counts", counts_}}, /*is_logged=*/true), "/X");
  EXPECT_EQ(find_counts({{"X", scaled_}, {"raw/X", logged_}, {"layers/raw_UMIs", counts_}}),
            "/layers/raw_UMIs");
  EXPECT_EQ(find_counts({{"X", logged_}, {"layers/counts", logged_}, {"raw/X", counts_}}), "/raw/X");
  EXPECT_EQ(find_counts({{"X", logged_}, {"layers/spliced", counts_}, {"layers/unspliced", counts_}}),
            "/layers/spliced");
  EXPECT_EQ(find_counts({{"layers/data", logged_}, {"layers/counts", counts_}}), "/layers/counts");
}

TEST_F(RawCounts, AcceptsEstimatesThatAreNotIntegers) {
  EXPECT_EQ(find_counts({{"X", 1.37 * counts_}}), "/X");
  EXPECT_EQ(find_counts({{"X", logged_}, {"layers/counts", 0.98 * counts_.cwiseMin(5)}}), "/layers/counts");
}

TEST_F(RawCounts, RejectsAnInputWithoutCounts) {
  const std::string command = "info x.h5ad --raw-counts yes";
  write_cells("x.h5ad", {{"X", scaled_}, {"raw/X", logged_}});
  expect_input_error(command, {"no raw counts", "/X is scaled", "--raw-counts no", "raw/X"}, 2);
  EXPECT_THAT(run_program(command + " --dataset raw/X").standard_output,
              HasSubstr("appears log-transformed"));
  write_cells("x.h5ad", {{"X", logged_}, {"layers/a", counts_}, {"layers/b", counts_}});
  expect_input_error(command, {"layers/a, layers/b", "--dataset"});
  write_file("x.csv", "id,u,v\na,0,1.58\nb,1,1\nc,2.32,1\n");
  expect_input_error("info x.csv --raw-counts yes", {"no raw counts", "log-transformed"});
}

TEST_F(RawCounts, TransformFindsTheCountsOfANewFile) {
  write_cells("x.h5ad", {{"X", logged_}, {"layers/counts", counts_}}, /*is_logged=*/true);
  write_cells("y.h5ad", {{"X", scaled_}, {"raw/X", counts_}});
  const ProcessResult fit = run_program("fit x.h5ad --raw-counts yes --model svd -r 2 -o fit.h5", 2);
  EXPECT_THAT(fit.standard_output, testing::AllOf(HasSubstr("/X is log-transformed"),
                                                  HasSubstr("/layers/counts has non-negative integers")));
  EXPECT_EQ(run_and_parse_summary("transform fit.h5 y.h5ad -o new.h5")["counts_dataset"], "/raw/X");
  EXPECT_TRUE(read_dataset("new.h5", "H").isApprox(read_dataset("fit.h5", "H"), 1e-3));
}

}  // namespace
}  // namespace ispnmf::test
