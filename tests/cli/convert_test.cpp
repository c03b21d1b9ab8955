#include <format>

#include "io/hdf5/hdf5.hpp"
#include "ispnmf/format.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class Convert : public ProgramTest {
 protected:
  static std::vector<std::string> read_strings(const std::string& path, const std::string& name) {
    return format_list(io::h5::read_list(io::h5::open_object(io::h5::open_file(path), name)));
  }

  static inline const std::string kTable = "name,a,b,c\ng1,0.1,2,3\ng2,4,5,6.25\n";
  static inline const std::string kBanner = "%%MatrixMarket matrix coordinate real general\n";
};

TEST_F(Convert, PreservesValuesNamesAndLabels) {
  write_file("x.csv", "gene,a,b,c\ng1,0.1,-2,1e300\ng2,4,5,6.25\n");
  write_file("labels.txt", "T\nB\nT\n");
  for (const int process_count : {1, 4}) {
    run_and_parse_summary("convert x.csv --samples-in columns --labels labels.txt -o x.h5 --overwrite",
                          process_count);
    EXPECT_EQ(read_dataset("x.h5", "X"), (Matrix<double>{{0.1, 4}, {-2, 5}, {1e300, 6.25}}));
    EXPECT_THAT(read_strings("x.h5", "sample_names"), testing::ElementsAre("a", "b", "c"));
    EXPECT_THAT(read_strings("x.h5", "feature_names"), testing::ElementsAre("g1", "g2"));
    EXPECT_THAT(read_strings("x.h5", "labels"), testing::ElementsAre("T", "B", "T"));
  }
}

TEST_F(Convert, PreservesSparsityAndSumsDuplicateEntries) {
  write_file("x.mtx", kBanner + "100000 100000 3\n100000 7 0.1\n1 100000 -2\n100000 7 0.1\n");
  EXPECT_EQ(run_and_parse_summary("convert x.mtx -o x.h5", 3)["stored"], 2);
  EXPECT_EQ(read_dataset("x.h5", "X/data"), (Matrix<double>{{-2}, {0.2}}));
  EXPECT_EQ(read_dataset("x.h5", "X/indices"), (Matrix<double>{{99999}, {6}}));
  EXPECT_EQ(read_dataset("x.h5", "X/indptr").sum(), 99999 + 2);
}

TEST_F(Convert, StreamsALargeMatrixInBoundedMemory) {
  if (kIsSanitized) GTEST_SKIP() << "the address sanitizer cannot run under ulimit";
  // 100 million pixels, 800 MB as doubles, all zero except the last.
  write_file("large", std::string("\0\0\x08\x02\0\x01\x86\xA0\0\0\x03\xE8", 12));
  std::filesystem::resize_file("large", 12 + 100'000'000 - 1);
  const ProcessResult process_result =
      run_shell("printf '\\007' >>large; ulimit -d 500000; " + build_command_line("convert large -o x.h5"));
  ASSERT_EQ(process_result.exit_code, 0) << process_result.standard_error;
  std::vector<double> last_row(1000);
  io::h5::read_rows(io::h5::open_object(io::h5::open_file("x.h5"), "X"), {99'999, 1}, H5T_NATIVE_DOUBLE,
                    last_row.data());
  EXPECT_EQ(last_row.back(), 7);
}

TEST_F(Convert, StreamedBlocksOfAnUnorderedFileAreContiguous) {
  write_file("x.mtx", kBanner + "40000000 2 3\n40000000 2 3\n1 1 1\n20000000 1 2\n");
  run_and_parse_summary("convert x.mtx -o x.h5", 2);
  EXPECT_EQ(read_dataset("x.h5", "X/data"), (Matrix<double>{{1}, {2}, {3}}));
  std::vector<Index> row_offsets(3);
  io::h5::read_rows(io::h5::open_object(io::h5::open_file("x.h5"), "X/indptr"), {19'999'999, 3},
                    H5T_NATIVE_INT64, row_offsets.data());
  EXPECT_THAT(row_offsets, testing::ElementsAre(1, 2, 2));
}

TEST_F(Convert, ConvertedAndOriginalFilesGiveIdenticalFits) {
  write_file("x.csv", kTable);
  const ProcessResult direct_result =
      run_program("fit x.csv --samples-in columns --model nmf -r 1 -o direct.h5");
  EXPECT_THAT(direct_result.standard_output,
              testing::StartsWith("Reading x.csv: 3 samples (columns) x 2 features"));
  EXPECT_EQ(format_value(read_object_attributes("direct.h5", "options").at("samples-in")), "columns");
  EXPECT_THAT(read_strings("direct.h5", "feature_names"), testing::ElementsAre("g1", "g2"));
  run_and_parse_summary("convert x.csv --samples-in columns -o x.h5");
  run_and_parse_summary("fit x.h5 --model nmf -r 1 -o converted.h5");
  EXPECT_EQ(read_dataset("direct.h5", "H"), read_dataset("converted.h5", "H"));
  EXPECT_EQ(read_object_attributes("direct.h5").at("input_fingerprint"),
            read_object_attributes("converted.h5").at("input_fingerprint"));
}

TEST_F(Convert, InfoReportsTheDetectedLayout) {
  write_file("x.csv", kTable);
  EXPECT_THAT(run_program("info x.csv").standard_output,
              testing::AllOf(HasSubstr("2 samples (rows) x 3 features"), HasSubstr("--samples-in columns"),
                             HasSubstr("a header, row names")));
}

TEST_F(Convert, InvalidInputCreatesNoOutputFile) {
  write_file("x.csv", "a,b\n1,2\n3,4\n5,six\n");
  write_file("x.mtx", kBanner + "2 2 1\n3 1 1\n");
  write_file("oversized.mtx", kBanner + "2000000000 1000 1\n1 1 1\n");
  for (const int process_count : {1, 3}) {
    expect_input_error("convert x.csv -o x.h5", {"x.csv: line 4, column 2", "'six'"}, process_count);
    expect_input_error("convert x.mtx -o x.h5", {"x.mtx: line 3"}, process_count);
  }
  expect_input_error("fit oversized.mtx -r 64 --model nmf -o x.h5", {"requires about"});
}

TEST_F(Convert, RejectsAPipeWithoutBlocking) {
  ASSERT_EQ(run_shell("mkfifo pipe").exit_code, 0);
  expect_input_error("info pipe", {"a pipe", "save it to a file"});
}

TEST_F(Convert, NeverOverwritesAnInputFile) {
  write_file("x.csv", kTable);
  write_file("labels.txt", "T\nB\n");
  std::filesystem::create_directories("faces/s1");
  write_file("faces/s1/1.pgm", "P2 1 1 9 5");
  write_file("matrix.mtx", kBanner + "1 1 1\n1 1 1\n");
  write_file("barcodes.tsv", "c\n");
  for (const std::string command : {"convert", "fit -r 1"}) {
    for (const char* arguments :
         {"x.csv --labels labels.txt -o labels.txt", "faces -o faces/s1/1.pgm", "matrix.mtx -o barcodes.tsv"})
      expect_input_error(std::format("{} {} --overwrite", command, arguments), {"would replace the input"});
  }
  expect_input_error("convert x.csv -o labels.txt", {"--overwrite"});
}

}  // namespace
}  // namespace ispnmf::test
