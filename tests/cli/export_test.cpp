#include "io/hdf5/hdf5.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class Export : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    write_file("x.csv", "id,=1+1,\"b,\"\"c\"\"\",kind\n@s,1,2,-T\ns2,3,1,B\ns3,0,0,B\ns4,5,2,B\n");
    run_and_parse_summary("fit x.csv --model nmf -r 2 --clusters 2 -o fit.h5");
  }
};

TEST_F(Export, CsvFilesRoundTripFactorsAndEscapeFormulas) {
  run_and_parse_summary("export fit.h5 -o tables", 3);
  EXPECT_THAT(read_file("tables/W.csv"),
              testing::AllOf(testing::StartsWith("feature,component_0,component_1\n\"'=1+1\","),
                             HasSubstr("\n\"b,\"\"c\"\"\",")));
  EXPECT_THAT(read_file("tables/samples.csv"),
              testing::ContainsRegex("^sample,cluster,label\n\"'@s\",[01],\"'-T\"\n.*\ns3,-1,B\n"));
  for (const std::string name : {"W", "H", "embedding"}) {
    run_and_parse_summary("convert tables/" + name + ".csv -o round_trip.h5 --overwrite");
    EXPECT_EQ(read_dataset("round_trip.h5", "X").cast<float>(), read_dataset("fit.h5", name).cast<float>());
  }
}

TEST_F(Export, AnnDataContainsTheFactorsAndNames) {
  run_and_parse_summary("export fit.h5 -o fit.h5ad", 3);
  EXPECT_EQ(read_dataset("fit.h5ad", "obsm/H"), read_dataset("fit.h5", "H"));
  EXPECT_EQ(read_dataset("fit.h5ad", "obsm/embedding"), read_dataset("fit.h5", "embedding"));
  EXPECT_EQ(read_dataset("fit.h5ad", "varm/W"), read_dataset("fit.h5", "W"));
  EXPECT_EQ(read_dataset("fit.h5ad", "obs/cluster/codes"), read_dataset("fit.h5", "clusters"));
  const auto summary = run_and_parse_summary("info fit.h5ad --dataset obsm/H --labels label");
  EXPECT_EQ(summary["classes"], 2);
  EXPECT_EQ(summary["sample_names"], true);
}

TEST_F(Export, OverwritesOnlyAnUnmodifiedExport) {
  run_and_parse_summary("export fit.h5 -o fit.h5ad");
  expect_input_error("export fit.h5 -o fit.h5ad", {"--overwrite"});
  run_and_parse_summary("export fit.h5 -o fit.h5ad --overwrite");
  io::h5::write_list(io::h5::Handle(H5Fopen("fit.h5ad", H5F_ACC_RDWR, H5P_DEFAULT), "open"), "uns/notes",
                     std::vector<Index>{1});
  write_dense_matrix("external.h5ad", Matrix<double>::Ones(2, 2));
  expect_input_error("export fit.h5 -o fit.h5ad --overwrite", {"never replaced"});
  expect_input_error("export fit.h5 -o external.h5ad --overwrite", {"never replaced"}, 3);
}

TEST_F(Export, RejectsInvalidResultsAndOutputPaths) {
  write_file("H.csv", "my notes");
  expect_input_error("export fit.h5 -o .", {"H.csv exists already"});
  expect_input_error("export x.csv -o out.h5ad", {"x.csv", "not a result"}, 3);
  expect_input_error("export fit.h5 -o out.csv", {".h5ad", "directory"});
  std::filesystem::rename("x.csv", "W.csv");
  run_and_parse_summary("fit W.csv --model nmf -r 1 -o refit.h5");
  expect_input_error("export refit.h5 -o . --overwrite", {"would replace the input"});
}

}  // namespace
}  // namespace ispnmf::test
