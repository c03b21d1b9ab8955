#include "support/program/anndata_file.hpp"

namespace ispnmf::test {
namespace {

class BatchKey : public ProgramTest {
 protected:
  static void write_cells(const std::string& path, const std::map<std::string, List>& obs_columns) {
    write_anndata(path, {{{"X", make_counts(4, 3)}}, make_names("c", 4), make_names("g", 3), obs_columns});
  }

  static std::string read_converted_batches(const std::string& arguments) {
    run_and_parse_summary("convert " + arguments + " -o out.h5 --overwrite");
    return read_joined_list("out.h5", "batches");
  }
};

TEST_F(BatchKey, ReadsAnObsColumnATableColumnATableRowOrAFile) {
  write_cells("x.h5ad", {{"donor", std::vector<Index>{7, 3, 3, 7}}});
  EXPECT_EQ(read_converted_batches("x.h5ad --batch-key donor"), "7|3|3|7");

  write_file("cells.csv", "id,label,batch\nc3,T,b\nc2,T,a\nc1,B,b\nc0,B,a\n");
  EXPECT_EQ(read_converted_batches("x.h5ad --batch-key cells.csv --labels cells.csv"), "a|b|a|b");
  EXPECT_EQ(read_joined_list("out.h5", "labels"), "B|B|T|T");

  write_file("x.csv", "id,batch,kind,u,v\na,1,T,5,2\nb,2,B,1,8\nc,1,B,7,3\n");
  EXPECT_EQ(read_converted_batches("x.csv --batch-key batch"), "1|2|1");
  EXPECT_EQ(read_joined_list("out.h5", "feature_names"), "u|v");
  EXPECT_EQ(read_joined_list("out.h5", "labels"), "T|B|B");

  write_file("genes.csv", "gene,a,b,c\nrun,1,2,1\nu,5,1,7\nv,2,8,3\n");
  EXPECT_EQ(read_converted_batches("genes.csv --samples-in columns --batch-key run"), "1|2|1");
  EXPECT_EQ(read_joined_list("out.h5", "feature_names"), "u|v");
}

TEST_F(BatchKey, NamesTheCauseOfAnInvalidColumn) {
  write_cells("x.h5ad", {{"donor", std::vector<std::string>{"a", "b", "", "a"}},
                         {"depth", std::vector{1.0, 0.25, 3.0, 1.0}}});
  const std::string command = "convert x.h5ad -o out.h5 --batch-key ";
  expect_input_error(command + "batch", {"batch for --batch-key", "'depth', 'donor'"}, 2);
  expect_input_error(command + "donor", {"missing value", "'c2'"});
  expect_input_error(command + "depth", {"real numbers", "0.25"});
}

TEST_F(BatchKey, IsPartOfTheJobAndOfItsExport) {
  write_cells("x.h5ad", {{"donor", std::vector<std::string>{"a", "b", "b", "a"}}});
  const std::string command = "fit x.h5ad -r 2 -o fit.h5";
  run_and_parse_summary(command + " --batch-key donor");
  run_and_parse_summary("export fit.h5 -o tables");
  EXPECT_EQ(read_file("tables/samples.csv"), "sample,batch\nc0,a\nc1,b\nc2,b\nc3,a\n");
  expect_input_error(command, {"--batch-key was donor"});
  write_cells("x.h5ad", {{"donor", std::vector<std::string>{"a", "a", "b", "b"}}});
  expect_input_error(command + " --batch-key donor", {"the batches differ"});

  run_and_parse_summary("transform fit.h5 x.h5ad -o same_key.h5");
  EXPECT_EQ(read_joined_list("same_key.h5", "batches"), "a|a|b|b");
  write_cells("y.h5ad", {});
  EXPECT_THAT(run_program("transform fit.h5 y.h5ad -o no_key.h5").standard_output, HasSubstr("one batch"));
}

}  // namespace
}  // namespace ispnmf::test
