#include <cmath>

#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class InvalidInput : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    write_dense_matrix("valid.h5", Matrix<double>{{1, 2, 0}, {3, 4, 1}, {5, 6, 2}, {1, 1, 1}},
                       {{"three", std::vector<Index>{1, 2, 3}}});
  }

  static void expect_serial_and_parallel_error(const std::string& arguments,
                                               const std::vector<std::string>& expected_fragments) {
    for (const int process_count : {1, 3}) expect_input_error(arguments, expected_fragments, process_count);
  }
};

TEST_F(InvalidInput, RejectsUnreadableFiles) {
  write_file("partial.h5", read_file("valid.h5").substr(0, 1500));
  expect_serial_and_parallel_error("fit absent.h5 -r 2 -o out.h5", {"absent.h5", "No such file"});
  expect_serial_and_parallel_error("fit partial.h5 -r 2 -o out.h5", {"partial.h5", "truncated"});
  expect_serial_and_parallel_error("fit valid.h5 --dataset Y -r 2 -o out.h5",
                                   {"Y", "X (4 x 3)", "--dataset"});
  expect_input_error("info absent.h5", {"absent.h5"});
}

TEST_F(InvalidInput, RejectsMissingOrMismatchedLabels) {
  expect_serial_and_parallel_error("fit valid.h5 -r 2 --labels cell_type -o out.h5",
                                   {"cell_type", "--labels"});
  expect_input_error("fit valid.h5 -r 2 --labels three -o out.h5", {"3 labels", "4 samples"});
}

TEST_F(InvalidInput, ReportsThePositionOfInvalidEntries) {
  write_dense_matrix("nan.h5", Matrix<double>{{1, 2}, {2, NAN}});
  write_dense_matrix("negative.h5", Matrix<double>{{1, -2}, {2, 1}, {-7, 1}});
  write_dense_matrix("zero.h5", Matrix<double>::Zero(3, 3));
  write_dense_matrix("large_values.h5", Matrix<double>::Constant(3, 3, 1e200));
  write_dense_matrix("small_values.h5", Matrix<double>::Constant(3, 3, 1e-42));
  expect_serial_and_parallel_error("fit nan.h5 -r 1 -o out.h5", {"nan.h5", "NaN at sample 1, feature 1"});
  expect_serial_and_parallel_error("fit negative.h5 -r 1 -o out.h5",
                                   {"2 entries are negative", "-7 at sample 2, feature 0"});
  expect_input_error("fit zero.h5 -r 1 -o out.h5", {"every entry is zero"});
  expect_input_error("fit large_values.h5 -r 1 -o out.h5", {"--precision double"});
  expect_input_error("fit small_values.h5 -r 1 -o out.h5", {"--precision double"});
}

TEST_F(InvalidInput, RejectsInvalidSparseStructure) {
  write_sparse_matrix("overflow.h5", {2, 3}, {0, 2, -2147483640}, {0, 1, 2}, {1, 1, 1});
  write_sparse_matrix("invalid_index.h5", {2, 3}, {0, 2, 3}, {0, 1, 3}, {1, 1, 1});
  write_sparse_matrix("short.h5", {3, 3}, {0, 2, 3}, {0, 1, 2}, {1, 1, 1});
  expect_serial_and_parallel_error("fit overflow.h5 -r 1 -o out.h5", {"indptr[2]", "32-bit overflow"});
  expect_serial_and_parallel_error("fit invalid_index.h5 -r 1 -o out.h5", {"indices[2] is 3", "3 features"});
  expect_input_error("fit short.h5 -r 1 -o out.h5", {"indptr"});
}

TEST_F(InvalidInput, RejectsInvalidOptions) {
  expect_serial_and_parallel_error("fit valid.h5 -r 4 -o out.h5", {"rank", "at most 3"});
  expect_serial_and_parallel_error("fit valid.h5 -r 2 --lamda 1 -o out.h5", {"--lamda"});
  expect_input_error("fit valid.h5 -o out.h5", {"--rank"});
  expect_input_error("fit valid.h5 -r 2", {"--output"});
  expect_input_error("fit -r 2 -o out.h5", {"input"});
  expect_input_error("fit valid.h5 other.h5 -r 2 -o out.h5", {"other.h5"});
  expect_input_error("fit valid.h5 -r 0 -o out.h5", {"--rank", "'0'"});
  expect_input_error("fit valid.h5 -r 2 --clusters 5 -o out.h5", {"--clusters", "4 samples"});
  expect_input_error("fit valid.h5 -r 2 --perplexity 9 -o out.h5", {"--perplexity"});
  expect_input_error("fit valid.h5 -r 2 --tol nan -o out.h5", {"--tol"});
  expect_input_error("fit valid.h5 -r 2 --seed -1 -o out.h5", {"--seed"});
  expect_input_error("fit valid.h5 -r 2 --time-limit 10:30 -o out.h5", {"HH:MM:SS"});
  expect_input_error("fit valid.h5 -r 2 --model tsne -o out.h5", {"isp|nmf"});
  expect_input_error("fit valid.h5 -r 2 --model nmf --lambda 1 -o out.h5", {"--lambda", "--model isp"});
  expect_input_error("fit valid.h5 -r 2 --simd mmx -o out.h5", {"--simd"});
  expect_input_error("factor valid.h5", {"factor"});
}

TEST_F(InvalidInput, RejectsInvalidConfigFiles) {
  write_file("unknown.conf", "rank = 2\nlamda = 3\n");
  write_file("malformed.conf", "--rank 2\n");
  expect_serial_and_parallel_error("fit valid.h5 --config unknown.conf -o out.h5",
                                   {"unknown.conf, line 2", "lamda"});
  expect_input_error("fit valid.h5 --config malformed.conf -o out.h5",
                     {"malformed.conf, line 1", "name = value"});
  expect_input_error("fit valid.h5 --config absent.conf -o out.h5", {"absent.conf"});
}

TEST_F(InvalidInput, RejectsUnsafeOrUnwritableOutputPaths) {
  write_file("notes.h5", "my notes");
  std::filesystem::create_symlink("valid.h5", "link.h5");
  std::filesystem::copy_file("valid.h5", "out.h5.ckpt");
  expect_serial_and_parallel_error("fit valid.h5 -r 2 -o notes.h5", {"notes.h5", "--overwrite"});
  expect_serial_and_parallel_error("fit valid.h5 -r 2 -o ./valid.h5 --overwrite",
                                   {"would replace the input"});
  expect_input_error("fit link.h5 -r 2 -o valid.h5 --overwrite", {"would replace the input"});
  expect_input_error("fit out.h5.ckpt -r 2 -o out.h5 --overwrite", {"would replace the input"});
  expect_serial_and_parallel_error("fit valid.h5 -r 2 -o absent_directory/out.h5",
                                   {"absent_directory", "does not exist"});
  expect_input_error("fit valid.h5 -r 2 -o . --overwrite", {"directory"});
  expect_input_error("fit valid.h5 -r 2 -o /proc/out.h5", {"cannot write /proc/out.h5"});
  expect_input_error("generate --samples 10 -o valid.h5", {"--overwrite"});
}

TEST_F(InvalidInput, InsufficientMemoryErrorReportsTheRequiredResources) {
  if (kIsSanitized) GTEST_SKIP() << "the address sanitizer cannot run under ulimit";
  std::vector<Index> indptr(2'000'001);
  write_sparse_matrix("long.h5", {2'000'000, 5000}, indptr, {}, {});
  const ProcessResult process_result =
      run_shell("ulimit -v 2000000; " + build_command_line("fit long.h5 -r 64 -o out.h5"));
  EXPECT_EQ(process_result.exit_code, 2);
  EXPECT_THAT(
      process_result.standard_error,
      testing::ContainsRegex("requires about [0-9.]+ GB .* use at least [0-9]+ such (processes|nodes)"));
}

}  // namespace
}  // namespace ispnmf::test
