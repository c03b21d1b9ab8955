#include <random>
#include <sstream>

#include "io/hdf5/hdf5.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

namespace hdf5 = io::h5;

void add_sample_names(const std::string& path, const std::vector<std::string>& names) {
  const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT), "open " + path);
  hdf5::write_list(file, "sample_names", names);
}

/// Writes an AnnData file whose X is log(1 + `counts`), and whose layer "counts" is `counts`.
void write_logged_anndata(const std::string& path, const Matrix<double>& counts) {
  const hdf5::Handle file = hdf5::create_file(path);
  for (const char* group : {"obs", "var", "layers", "uns", "uns/log1p"})
    hdf5::write_attributes(file, group, {{"encoding-type", "dict"}});
  const auto write_matrix = [&](const char* name, const Matrix<double>& x) {
    hdf5::write_rows(hdf5::create_dataset(file, name, H5T_NATIVE_DOUBLE, {x.rows(), x.cols()}), {0, x.rows()},
                     H5T_NATIVE_DOUBLE, Matrix<double>(x.transpose()).data());
  };
  write_matrix("X", counts.array().log1p());
  write_matrix("layers/counts", counts);
}

class Alignment : public ProgramTest {
 protected:
  static void write_named_input() { write_file("x.csv", "id,u,v,w\na,9,1,2\nb,1,8,2\nc,7,2,1\nd,2,9,3\n"); }

  /// Returns the column `label` of the exported fit of `input` with the label file `contents`.
  static std::string read_stored_labels(const std::string& contents, const std::string& input = "x.csv") {
    write_file("labels.txt", contents);
    run_and_parse_summary("fit " + input + " --model svd -r 1 --labels labels.txt -o out.h5 --overwrite");
    run_and_parse_summary("export out.h5 -o tables --overwrite");
    return read_file("tables/samples.csv");
  }

  static void write_signatures() {
    write_file("signatures.tsv", "type\tS1\tS2\tS3\nt1\t2\t0\t1\nt2\t0\t4\t1\nt3\t0\t0\t1\nt4\t2\t4\t0\n");
    write_file("catalogue.tsv", "type\tp1\nt4\t14\nt3\t0\nt2\t8\nt1\t6\n");
  }
};

TEST_F(Alignment, RejectsLabelsWithOtherOrRepeatedNames) {
  write_named_input();
  const std::string command = "fit x.csv -r 1 --labels labels.csv -o out.h5";
  write_file("labels.csv", "id,label\na.1,T\nb.1,B\nc.1,T\nd.1,B\n");
  expect_input_error(command, {"'a'", "'a.1'"}, 2);
  write_file("labels.csv", "id,label\na,T\nb,B\nc,T\ne,B\n");
  expect_input_error(command, {"'d'", "'e'"});
  write_file("labels.csv", "id,label\na,T\nb,B\nc,T\nd,B\na,B\n");
  expect_input_error(command, {"'a'", "repeated"});
}

TEST_F(Alignment, PreservesLabelSpelling) {
  write_named_input();
  const std::vector<std::pair<std::string, std::string>> cases{
      {"T, naive\nB, naive\nB, memory\nT, naive\n", "a,\"T, naive\"\nb,\"B, naive\"\n"},
      {"1.1\n1.10\n2.1\n1.1\n", "a,1.1\nb,1.10\n"},
      {"01\n02\n1E2\n01\n", "a,01\nb,02\nc,1E2\n"},
      {"d B cell\na T cell\nb B cell\nc T cell\n", "a,T cell\nb,B cell\n"},
      {"\"d B\"\n\"a T\"\n\"b B\"\n\"c T\"\n", "a,T\nb,B\n"},
      {"4 2 1\r\n# early late\r\n0 0 1 1\r\n", "a,early\nb,early\nc,late\nd,late\n"},
      {"4 2 1\n#early late\nx y y x\n", "a,early\nb,late\nc,late\nd,early\n"}};
  for (const auto& [contents, expected_rows] : cases)
    EXPECT_THAT(read_stored_labels(contents), HasSubstr(expected_rows));
  write_file("labels.cls", "5 2 1\n# early late\n0 0 1 1\n");
  expect_input_error("fit x.csv -r 1 --labels labels.cls -o new.h5", {"declares 5 samples", "4 labels"});
}

TEST_F(Alignment, AlignsWeightsBySampleAndFeatureName) {
  write_named_input();
  write_file("ordered.csv", "id,u,v,w\na,1,2,3\nb,4,5,6\nc,7,8,9\nd,3,1,2\n");
  write_file("shuffled.csv", "id,w,u,v\nc,9,7,8\na,3,1,2\nd,2,3,1\nb,6,4,5\n");
  write_file("renamed.csv", "id,u,v,z\na,1,2,3\nb,4,5,6\nc,7,8,9\nd,3,1,2\n");
  const std::string command = "fit x.csv --model nmf -r 1 -o out.h5 --uncertainties ";
  run_and_parse_summary(command + "ordered.csv");
  EXPECT_THAT(run_program(command + "shuffled.csv", 3).standard_output, HasSubstr("already finished"));
  expect_input_error(command + "renamed.csv", {"'w'", "'z'"}, 2);
}

TEST_F(Alignment, AlignsSparseWeightsBySampleName) {
  write_sparse_matrix("x.h5", {3, 3}, {0, 1, 3, 6}, {0, 1, 2, 0, 1, 2}, {1, 2, 3, 4, 5, 6});
  write_sparse_matrix("w.h5", {3, 3}, {0, 3, 4, 6}, {0, 1, 2, 0, 1, 2}, {4, 5, 6, 1, 2, 3});
  add_sample_names("x.h5", {"a", "b", "c"});
  add_sample_names("w.h5", {"c", "a", "b"});
  run_and_parse_summary("fit x.h5 --model nmf -r 1 -o out.h5 --weights X");
  EXPECT_THAT(run_program("fit x.h5 --model nmf -r 1 -o out.h5 --weights w.h5", 2).standard_output,
              HasSubstr("already finished"));
}

TEST_F(Alignment, ReportsPairingByPositionAndRejectsRepeatedFeatures) {
  write_file("repeated.csv", "id,u,v,u\na,9,1,2\nb,1,8,2\n");
  write_file("reordered.csv", "id,v,u,u\na,1,9,2\n");
  write_dense_matrix("unnamed.h5", Matrix<double>{{1, 2, 3}});
  run_and_parse_summary("fit repeated.csv --model nmf -r 1 -o model.h5");
  run_and_parse_summary("transform model.h5 repeated.csv -o same.h5");
  expect_input_error("transform model.h5 reordered.csv -o out.h5", {"'u'", "repeated"}, 2);
  EXPECT_THAT(run_program("transform model.h5 unnamed.h5 -o out.h5").standard_output,
              HasSubstr("by position"));
}

TEST_F(Alignment, AlignsInitialCoefficientsBySampleName) {
  write_named_input();
  write_file("reversed.csv", "id,u,v,w\nd,2,9,3\nc,7,2,1\nb,1,8,2\na,9,1,2\n");
  run_and_parse_summary("fit x.csv --model nmf -r 2 -o model.h5");
  run_and_parse_summary(
      "fit reversed.csv --model nmf -r 2 --init model.h5 --solver gd --step 1e-9 "
      "--max-iter 1 -o out.h5",
      2);
  EXPECT_TRUE(read_dataset("out.h5", "H").colwise().reverse().isApprox(read_dataset("model.h5", "H"), 1e-4));
}

TEST_F(Alignment, ReadsModelLayerAndRejectsSecondLogarithm) {
  const Matrix<double> counts{{9, 1, 2}, {1, 8, 2}, {7, 2, 0}};
  write_logged_anndata("cells.h5ad", counts);
  expect_input_error("fit cells.h5ad -r 2 --preprocess log1p -o out.h5", {"uns/log1p", "layers/counts"}, 2);
  run_and_parse_summary(
      "fit cells.h5ad --dataset layers/counts --preprocess log1p --model nmf -r 1 -o model.h5");
  run_and_parse_summary("transform model.h5 cells.h5ad -o out.h5", 2);
  EXPECT_TRUE(read_dataset("out.h5", "H").isApprox(read_dataset("model.h5", "H"), 1e-3));
  expect_input_error("transform model.h5 cells.h5ad --dataset X -o other.h5", {"uns/log1p"});
}

TEST_F(Alignment, RefitsOneSampleToSignatureTable) {
  write_signatures();
  for (const std::string command :
       {"transform signatures.tsv catalogue.tsv",
        "fit catalogue.tsv --init signatures.tsv --fix-w all --precision double"}) {
    run_and_parse_summary(command + " --samples-in columns -o out.h5 --overwrite", 2);
    EXPECT_TRUE(read_dataset("out.h5", "H").isApprox(Eigen::RowVector3d(3, 2, 0), 1e-8)) << command;
    EXPECT_THAT(format_list(hdf5::read_list(hdf5::open_object(hdf5::open_file("out.h5"), "component_names"))),
                testing::ElementsAre("S1", "S2", "S3"));
  }
  expect_input_error("fit catalogue.tsv --init signatures.tsv -r 2 -o new.h5", {"3 columns"});
  expect_input_error("fit catalogue.tsv -o new.h5", {"--rank is missing"});
}

TEST_F(Alignment, RefitIsOptimalWithMoreComponentsThanFeatures) {
  std::mt19937 generator(1);
  const auto draw_value = [&] { return std::pow(static_cast<double>(generator() % 1000) / 1000, 6); };
  Matrix<double> w = Matrix<double>::NullaryExpr(30, 60, draw_value);
  for (Index k = 1; k < w.cols(); k += 2) w.col(k) = 0.97 * w.col(k - 1) + 0.03 * w.col(k);
  const Matrix<double> x =
      (w * Matrix<double>::NullaryExpr(60, 20, draw_value).eval() * 1000).array().round();
  std::ostringstream table;
  table << w.format(Eigen::IOFormat(17, Eigen::DontAlignCols, ","));
  write_file("w.csv", table.str());
  write_dense_matrix("x.h5", x.transpose());
  run_and_parse_summary("transform w.csv x.h5 -o out.h5");
  const Matrix<double> h = read_dataset("out.h5", "H").transpose();
  const Matrix<double> gradient = w.transpose() * (w * h - x);
  EXPECT_LT(gradient.cwiseMin(h).cwiseAbs().maxCoeff(), 1e-5);  // the KKT conditions
}

TEST_F(Alignment, AcceptsNegativeMeasurementsWithUncertainties) {
  write_file("x.csv", "u,v,w\n1,2,-0.01\n2,4,0.02\n3,6,0.01\n");
  write_file("sigma.csv", "u,v,w\n1,1,1\n1,1,1\n1,1,1\n");
  EXPECT_LT(run_and_parse_summary(
                "fit x.csv --model nmf -r 1 --uncertainties sigma.csv -o model.h5")["relative_error"],
            0.01);
  run_and_parse_summary("transform model.h5 x.csv -o out.h5");
  expect_input_error("fit x.csv --model nmf -r 1 --weights sigma.csv -o new.h5", {"negative"});
}

TEST_F(Alignment, TransformAppliesUncertaintiesByName) {
  write_file("basis.csv", "type,S\nu,1\nv,2\n");
  write_file("x.csv", "id,v,extra,u\na,8,5,1\nb,-1,5,3\n");
  write_file("sigma.csv", "id,u,v,extra\nb,1,4,1\na,0.5,2,1\n");
  for (const int process_count : {1, 3}) {
    run_and_parse_summary("transform basis.csv x.csv --uncertainties sigma.csv -o t.h5 --overwrite",
                          process_count);
    // h = sum(w x / sigma^2) / sum(w^2 / sigma^2)
    EXPECT_TRUE(read_dataset("t.h5", "H").isApprox(Matrix<double>{{8.0 / 5}, {2.875 / 1.25}}, 1e-9));
  }
}

TEST_F(Alignment, TransformWithTheFittedWeightsReturnsTheFittedCoefficients) {
  const Matrix<double> x = Matrix<double>::Random(40, 8).cwiseAbs();
  const Matrix<double> weights = (3 * Matrix<double>::Random(40, 8)).array().exp();
  write_dense_matrix("x.h5", x);
  write_dense_matrix("w.h5", weights);
  run_and_parse_summary(
      "fit x.h5 --model nmf -r 2 --l1-h 0.1 --weights w.h5 --tol 1e-9 --max-iter 5000 -o m.h5");
  const Matrix<double> expected_h = read_dataset("m.h5", "H");
  run_and_parse_summary("transform m.h5 x.h5 --weights w.h5 -o t.h5");
  EXPECT_TRUE(read_dataset("t.h5", "H").isApprox(expected_h, 0.02));

  // The largest weight of a batch does not affect the penalty.
  write_dense_matrix("x1.h5", x.topRows(1));
  write_dense_matrix("w1.h5", weights.topRows(1));
  run_and_parse_summary("transform m.h5 x1.h5 --weights w1.h5 -o t1.h5");
  EXPECT_TRUE(read_dataset("t1.h5", "H").isApprox(read_dataset("t.h5", "H").topRows(1), 1e-4));

  EXPECT_THAT(run_program("transform m.h5 x.h5 -o u.h5").standard_error,
              HasSubstr("was fitted with --weights"));
  run_and_parse_summary("fit x.h5 --model svd -r 2 -o svd.h5");
  expect_input_error("transform svd.h5 x.h5 --weights w.h5 -o v.h5", {"--weights", "nmf"});
}

TEST_F(Alignment, TransformReadsTheModelFeatureType) {
  std::filesystem::create_directory("cells");
  write_file("cells/matrix.mtx", "%%MatrixMarket matrix array real general\n3 2\n1\n900\n2\n4\n800\n3\n");
  write_file("cells/barcodes.tsv", "c1\nc2\n");
  write_file("cells/features.tsv",
             "1\ta\tGene Expression\n2\tCD3\tAntibody Capture\n3\tCD4\tAntibody Capture\n");
  run_and_parse_summary("fit cells --feature-type 'Antibody Capture' --model nmf -r 1 -o m.h5");
  write_file("x.csv", "id,CD4,CD3\nc1,2,900\nc2,3,800\n");
  for (const std::string input : {"cells", "x.csv"}) {
    run_and_parse_summary("transform m.h5 " + input + " -o t.h5 --overwrite");
    EXPECT_TRUE(read_dataset("t.h5", "H").isApprox(read_dataset("m.h5", "H"), 1e-4)) << input;
  }
}

TEST_F(Alignment, RankSweepExcludesMissingAndUnweightedEntries) {
  Matrix<double> w(12, 2);
  Matrix<double> h(40, 2);
  for (Index i = 0; i < w.rows(); ++i) w.row(i) << 1 + i % 5, 1 + 7 * i % 11;
  for (Index j = 0; j < h.rows(); ++j) h.row(j) << j % 7, 1 + 3 * j % 8;
  Matrix<double> x = h * w.transpose();
  Matrix<double> weights = Matrix<double>::Constant(40, 12, 2);
  for (Index j = 0; j < 40; ++j) weights(j, j % 12) = 0;
  write_dense_matrix("outliers.h5", (weights.array() > 0).select(x, 1000));
  write_dense_matrix("missing.h5", (weights.array() > 0).select(x, std::nan("")));
  write_dense_matrix("weights.h5", weights);
  for (const std::string arguments : {"outliers.h5 --weights weights.h5", "missing.h5 --missing nan"}) {
    run_and_parse_summary("rank " + arguments + " --ranks 1:2 --restarts 2 -o out.h5 --overwrite", 2);
    EXPECT_LT(read_dataset("out.h5", "sweep/heldout_error")(1), 0.01) << arguments;
    EXPECT_TRUE((read_dataset("out.h5", "H") * read_dataset("out.h5", "W").transpose()).isApprox(x, 0.01))
        << arguments;
  }
}

TEST_F(Alignment, ResumesWithStoredSampleAxis) {
  write_named_input();
  const std::string command = "fit x.csv --model nmf -r 2 -o out.h5";
  EXPECT_EQ(run_program(command + " --samples-in columns --time-limit 0.001").exit_code, 75);
  const ProcessResult result = run_program(command, 2);
  EXPECT_THAT(result.standard_output, HasSubstr("Resuming"));
  EXPECT_THAT(result.standard_error, HasSubstr("--samples-in columns"));
  EXPECT_EQ(run_and_parse_summary(command)["samples"], 3);
  EXPECT_EQ(run_and_parse_summary(command + " --overwrite")["samples"], 4);
}

}  // namespace
}  // namespace ispnmf::test
