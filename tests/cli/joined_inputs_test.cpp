#include <format>

#include "support/program/anndata_file.hpp"

namespace ispnmf::test {
namespace {

class JoinedInputs : public ProgramTest {
 protected:
  /// Writes `x`, which has one row per cell, as a 10x directory with the barcodes AC0, AC1, ...
  static void write_tenx_directory(const std::string& path, const Matrix<double>& x,
                                   const std::vector<std::string>& symbols) {
    std::filesystem::create_directories(path);
    std::string entries = std::format("%%MatrixMarket matrix coordinate integer general\n{} {} {}\n",
                                      x.cols(), x.rows(), (x.array() != 0).count());
    for (Index j = 0; j < x.rows(); ++j) {
      for (Index i = 0; i < x.cols(); ++i) {
        if (x(j, i) != 0) entries += std::format("{} {} {}\n", i + 1, j + 1, x(j, i));
      }
    }
    write_file(path + "/matrix.mtx", entries);
    write_file(path + "/barcodes.tsv", join_values(make_names("AC", x.rows()), "\n") + "\n");
    write_file(path + "/genes.tsv", "ID\t" + join_values(symbols, "\nID\t") + "\n");
  }

  static Matrix<double> read_sparse_matrix(const std::string& path, Index column_count) {
    const Eigen::VectorXi offsets = read_dataset(path, "X/indptr").cast<int>();
    const Eigen::VectorXi indices = read_dataset(path, "X/indices").cast<int>();
    const Matrix<double> values = read_dataset(path, "X/data");
    Matrix<double> x = Matrix<double>::Zero(offsets.size() - 1, column_count);
    for (Index j = 0; j < x.rows(); ++j) {
      for (Index e = offsets[j]; e < offsets[j + 1]; ++e) x(j, indices[e]) = values(e);
    }
    return x;
  }

  void SetUp() override {
    ProgramTest::SetUp();
    write_tenx_directory("s1/outs", Matrix<double>{{1, 2, 3, 4}, {0, 6, 0, 8}}, {"A", "B", "B", "C"});
    write_tenx_directory("s2/outs", Matrix<double>{{9, 0, 7, 6}, {5, 4, 3, 2}}, {"B", "D", "B", "A"});
  }
};

TEST_F(JoinedInputs, KeepsTheCommonFeaturesAndQualifiesRepeatedBarcodes) {
  EXPECT_THAT(run_program("convert s1/outs s2/outs/ -o x.h5", 3).standard_output,
              HasSubstr("kept the 3 features that are in every input"));
  EXPECT_EQ(read_joined_list("x.h5", "feature_names"), "A|B|B-1");
  EXPECT_EQ(read_joined_list("x.h5", "sample_names"), "AC0-s1|AC1-s1|AC0-s2|AC1-s2");
  EXPECT_EQ(read_joined_list("x.h5", "batches"), "s1|s1|s2|s2");
  EXPECT_EQ(read_sparse_matrix("x.h5", 3), (Matrix<double>{{1, 2, 3}, {0, 6, 0}, {6, 9, 7}, {2, 5, 3}}));
}

TEST_F(JoinedInputs, UnionOfSparseAndDenseInputsHasZerosForAbsentFeatures) {
  write_file("t.csv", "id,E,A,label\nx,3,0,T\n");
  run_and_parse_summary("convert s1/outs t.csv --join union -o x.h5");
  EXPECT_EQ(read_joined_list("x.h5", "feature_names"), "A|B|B-1|C|E");
  EXPECT_EQ(read_joined_list("x.h5", "sample_names"), "AC0|AC1|x");
  EXPECT_EQ(read_joined_list("x.h5", "labels"), "||T");
  EXPECT_EQ(read_sparse_matrix("x.h5", 5),
            (Matrix<double>{{1, 2, 3, 4, 0}, {0, 6, 0, 8, 0}, {0, 0, 0, 0, 3}}));
}

TEST_F(JoinedInputs, PairsUnnamedFeaturesByPositionAndEachInputWithItsBatchKey) {
  write_dense_matrix("a.h5", Matrix<double>{{1, 2}, {3, 4}}, {{"run", std::vector<Index>{1, 2}}});
  write_dense_matrix("b.h5", Matrix<double>{{5, 6}}, {{"run", std::vector<Index>{1}}});
  write_file("kinds.txt", "T\nB\nT\n");
  EXPECT_THAT(run_program("convert a.h5 b.h5 --batch-key run --labels kinds.txt -o x.h5").standard_output,
              HasSubstr("paired by position"));
  EXPECT_EQ(read_dataset("x.h5", "X"), (Matrix<double>{{1, 2}, {3, 4}, {5, 6}}));
  EXPECT_EQ(read_joined_list("x.h5", "batches"), "a/1|a/2|b/1");
  EXPECT_EQ(read_joined_list("x.h5", "labels"), "T|B|T");
}

TEST_F(JoinedInputs, ResumesOnAnotherProcessCountAndEqualsTheConvertedMatrix) {
  write_tenx_directory("s3/outs", make_counts(40, 3), {"B", "A", "B"});
  const std::string command = "fit s1/outs s2/outs s3/outs -r 2 --max-iter 3 -o fit.h5";
  EXPECT_EQ(run_program(command + " --time-limit 0.001", 4).exit_code, 75);
  EXPECT_THAT(run_program(command).standard_output, HasSubstr("Resuming"));
  run_and_parse_summary("convert s1/outs s2/outs s3/outs -o x.h5");
  EXPECT_EQ(Value(run_and_parse_summary(
                      "fit x.h5 --batch-key batches -r 2 --max-iter 1 -o x-fit.h5")["input_fingerprint"]
                      .get<std::string>()),
            read_object_attributes("fit.h5").at("input_fingerprint"));
  // The repeated symbol of a single input is renamed as the model's was.
  EXPECT_EQ(run_and_parse_summary("transform fit.h5 s2/outs -o new.h5")["shared_features"], 3);
  run_and_parse_summary("report fit.h5 -o fit.html");
  EXPECT_THAT(read_file("fit.html"), HasSubstr("s3/outs"));
}

TEST_F(JoinedInputs, RejectsInputsThatCannotBeJoined) {
  write_file("ad.csv", "id,A,D\nx,3,1\n");
  write_file("cd.csv", "id,C,D\ny,3,1\n");
  write_file("other.csv", "id,X,Y\ny,3,1\n");
  write_dense_matrix("unnamed.h5", Matrix<double>::Ones(2, 2));
  expect_input_error("fit s1/outs other.csv -r 1 -o x.h5", {"share no feature name", "'X'", "'A'"}, 2);
  expect_input_error("convert s1/outs ad.csv cd.csv -o x.h5", {"no feature is in all 3 inputs"});
  expect_input_error("convert s1/outs unnamed.h5 -o x.h5", {"unnamed.h5 has no feature names"});
  expect_input_error("convert ad.csv ./ad.csv -o x.h5", {"the same file"});
  expect_input_error("convert ad.csv --join union -o x.h5", {"several inputs"});
  expect_input_error("convert ad.csv s2/outs -o s2/outs/genes.tsv --overwrite", {"would replace the input"});
}

}  // namespace
}  // namespace ispnmf::test
