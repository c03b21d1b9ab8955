#include <format>

#include "io/hdf5/hdf5.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class ResultIntegrity : public ProgramTest {
 protected:
  static constexpr const char* kFitCommand = "fit x.csv --model nmf -r 2 -o fit.h5";

  void SetUp() override {
    ProgramTest::SetUp();
    write_file("x.csv", "id,a,b,c,label\ns1,1,2,7,T\ns2,3,1,0,B\ns3,4,1,1,B\ns4,0,2,9,T\n");
    run_and_parse_summary(kFitCommand);
  }

  static void expect_every_command_to_fail(const std::string& cause) {
    for (const char* command : {"transform fit.h5 x.csv -o out.h5", "classify fit.h5 x.csv -o out.h5",
                                "search fit.h5 a", "export fit.h5 -o out.h5ad", "report fit.h5 -o out.html",
                                "fit x.csv --model nmf -r 2 --init fit.h5 -o out.h5",
                                "convert fit.h5 --dataset H -o out.h5", kFitCommand})
      expect_input_error(command, {"fit.h5", cause});
    expect_input_error("export fit.h5 -o out.h5ad", {cause}, 3);
  }

  static io::h5::Handle open_for_editing() { return {H5Fopen("fit.h5", H5F_ACC_RDWR, H5P_DEFAULT), "open"}; }
};

TEST_F(ResultIntegrity, DamagedResultIsRejected) {
  std::string bytes = read_file("fit.h5");
  bytes[bytes.size() / 2] ^= 1;
  write_file("fit.h5", bytes);
  expect_every_command_to_fail("is damaged");
  run_and_parse_summary(std::format("{} --overwrite", kFitCommand));
}

TEST_F(ResultIntegrity, TruncatedResultIsCalledTruncated) {
  const std::string bytes = read_file("fit.h5");
  for (const std::size_t size : {std::size_t{20}, bytes.size() - 1, bytes.size() - 24, bytes.size() / 2}) {
    write_file("fit.h5", bytes.substr(0, size));
    expect_input_error("report fit.h5 -o out.html", {"truncated"});
  }
  expect_every_command_to_fail("truncated");
}

TEST_F(ResultIntegrity, EditedResultRequiresTheEditedAttribute) {
  io::h5::write_list(open_for_editing(), "component_names", std::vector<std::string>{"SBS1", "a,b"});
  expect_every_command_to_fail("attrs['edited']");
  io::h5::write_attributes(open_for_editing(), "/", {{"edited", 1}});
  run_and_parse_summary("export fit.h5 -o tables");
  EXPECT_THAT(read_file("tables/W.csv"), testing::StartsWith("feature,SBS1,\"a,b\"\n"));
  EXPECT_THAT(read_file("tables/H.csv"), testing::StartsWith("sample,SBS1,\"a,b\"\n"));
}

TEST_F(ResultIntegrity, ExportRemovesTheTablesOfAnotherResult) {
  run_and_parse_summary("export fit.h5 -o tables");
  run_and_parse_summary("subspace x.csv --clusters 2 -o subspace.h5");
  run_and_parse_summary("export subspace.h5 -o tables --overwrite");
  EXPECT_FALSE(std::filesystem::exists("tables/W.csv"));
  EXPECT_FALSE(std::filesystem::exists("tables/H.csv"));
}

TEST_F(ResultIntegrity, UnwritableJsonIsAFailure) {
  const ProcessResult result = run_shell("{ " + build_command_line("info fit.h5 --json") + " >/dev/full; }");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.standard_error, HasSubstr("cannot write to standard output"));
}

TEST_F(ResultIntegrity, UnfinishedJobsGiveWarningsWhenQuiet) {
  EXPECT_THAT(run_program("fit x.csv --model nmf -r 2 --max-iter 1 --quiet -o short.h5").standard_error,
              HasSubstr("--max-iter"));
  std::filesystem::copy_file(ISPNMF_SOURCE "/tests/fixtures/format-1/stopped.h5.ckpt", "stopped.h5.ckpt");
  EXPECT_THAT(run_program("export stopped.h5.ckpt --quiet -o tables").standard_error,
              HasSubstr("is a checkpoint"));
}

TEST_F(ResultIntegrity, ControlCharactersInNamesAreNotPrinted) {
  write_dense_matrix("named.h5", Matrix<double>{{1, 2, 7}, {3, 1, 0}, {4, 1, 1}, {0, 2, 9}},
                     {{"sample_names", std::vector<std::string>(4, "a\033[2J\u009Bz")}});
  EXPECT_THAT(run_program("subspace named.h5 --clusters 2 -o out.h5").standard_output, HasSubstr("a [2J z"));
}

}  // namespace
}  // namespace ispnmf::test
