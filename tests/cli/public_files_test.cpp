#include <format>

#include <sstream>

#include "io/hdf5/hdf5.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

/// Tests on files written by third-party programs, in the directory ISPNMF_DATA.
class PublicFiles : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    const char* directory = std::getenv("ISPNMF_DATA");
    if (directory == nullptr) GTEST_SKIP() << "set ISPNMF_DATA to the directory of public data sets";
    data_directory_ = directory;
  }

  std::string get_data_path(const std::string& name) const { return data_directory_ / name; }

 private:
  std::filesystem::path data_directory_;
};

struct RowStatistics {
  std::vector<std::vector<double>> rows;  ///< the nonzero values of each row, in ascending order
  std::vector<double> labels;
  double min_value = HUGE_VAL;
};

/// Computes the statistics of the native file `path` with direct HDF5 calls, independently of the readers.
RowStatistics compute_row_statistics(const std::string& path, Index sample_count, Index feature_count,
                                     bool is_sparse) {
  const Matrix<double> values = read_dataset(path, is_sparse ? "X/data" : "X");
  const Matrix<double> row_offsets = is_sparse ? read_dataset(path, "X/indptr") : Matrix<double>();
  RowStatistics statistics;
  for (Index i = 0; i < sample_count; ++i) {
    const auto first_entry_index = static_cast<Index>(is_sparse ? row_offsets(i) : 0);
    std::vector<double>& row = statistics.rows.emplace_back();
    for (Index entry_index = first_entry_index;
         entry_index < (is_sparse ? static_cast<Index>(row_offsets(i + 1)) : feature_count); ++entry_index)
      row.push_back(is_sparse ? values(entry_index) : values(i, entry_index));
    std::erase(row, 0);
    std::ranges::sort(row);
    statistics.min_value = std::min(
        {statistics.min_value, row.empty() ? 0 : row[0], std::ssize(row) < feature_count ? 0 : HUGE_VAL});
  }
  if (io::h5::has_object(io::h5::open_file(path), "labels")) {
    const Matrix<double> labels = read_dataset(path, "labels");
    statistics.labels.assign(labels.data(), labels.data() + labels.size());
  }
  return statistics;
}

RowStatistics compute_row_statistics(const std::string& path, const nlohmann::json& summary) {
  return compute_row_statistics(path, summary["samples"], summary["features"], summary["sparse"]);
}

double compute_sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

TEST_F(PublicFiles, EveryMatrixMatchesThePythonReference) {
  std::istringstream table(read_file(get_data_path("formats/EXPECTED.tsv")));
  std::string line;
  std::getline(table, line);
  Index checked_count = 0;
  for (; std::getline(table, line); ++checked_count) {
    SCOPED_TRACE(line);
    std::array<std::string, 7> cells;  // file, dataset, rows, columns, sum, sum of the first row, minimum
    std::istringstream token_stream(line);
    for (std::string& cell : cells) token_stream >> cell;
    const std::string arguments =
        std::format("convert '{}' -o x.h5 --overwrite{}", get_data_path("formats/" + cells[0]),
                    cells[1] == "-" ? "" : " --dataset " + cells[1]);
    for (const int process_count : {1, 3}) {
      if (cells[4] == "-") {
        expect_input_error(arguments, {cells[2] == "-" ? "named X" : "complex numbers"}, process_count);
        continue;
      }
      const nlohmann::json summary = run_and_parse_summary(arguments, process_count);
      const RowStatistics statistics = compute_row_statistics("x.h5", summary);
      double sum = 0;
      for (const std::vector<double>& row : statistics.rows) sum += compute_sum(row);
      const std::array<double, 5> actual_values{summary["samples"], summary["features"], sum,
                                                compute_sum(statistics.rows[0]), statistics.min_value};
      for (std::size_t index = 0; index < actual_values.size(); ++index)
        EXPECT_NEAR(actual_values[index], std::stod(cells[2 + index]),
                    (index < 4 ? 1e-7 : 1e-5) * std::abs(actual_values[index]));
    }
  }
  EXPECT_GT(checked_count, 50);
}

TEST_F(PublicFiles, OriginalFilesEqualTheirNativeConversions) {
  const std::vector<std::pair<std::string, std::string>> file_pairs{
      {"ORL_32x32.mat", "orl.h5"},
      {"Yale_32x32.mat", "yale.h5"},
      {"PIE_pose27.mat", "pie.h5"},
      {"COIL20.mat", "coil20.h5"},
      {"TDT2.mat", "tdt2.h5"},
      {"ExtendedYaleB.mat --samples-in columns", "yaleb.h5"},
      {"ALL_AML_data.txt --samples-in columns", "all_aml.h5"}};
  for (const auto& [original_file, native_file] : file_pairs) {
    SCOPED_TRACE(original_file);
    const nlohmann::json summary =
        run_and_parse_summary("convert -o x.h5 --overwrite " + get_data_path("original/" + original_file), 3);
    const RowStatistics converted_statistics = compute_row_statistics("x.h5", summary);
    const RowStatistics reference_statistics = compute_row_statistics(get_data_path(native_file), summary);
    const auto is_equal_as_float = [](double a, double b) {
      return static_cast<float>(a) == static_cast<float>(b);
    };
    EXPECT_TRUE(std::ranges::equal(
        converted_statistics.rows, reference_statistics.rows,
        [&](const auto& a, const auto& b) { return std::ranges::equal(a, b, is_equal_as_float); }));
    EXPECT_TRUE(native_file == "all_aml.h5" || converted_statistics.labels == reference_statistics.labels);
  }
}

TEST_F(PublicFiles, RejectsScaledExpressionAndFitsRawCounts) {
  const std::string fit_arguments =
      "fit -r 5 --max-iter 3 -o x.h5 " + get_data_path("original/10x_pbmc68k_reduced.h5ad");
  expect_input_error(fit_arguments, {"negative", "raw/X (700 x 765)"});
  EXPECT_TRUE(run_and_parse_summary(fit_arguments + " --dataset raw/X --labels bulk_labels --clusters 10")
                  .contains("nmi"));
}

class FashionMnist : public ProgramTest {};

TEST_F(FashionMnist, LoadsTheGzippedIdxFilesOfTheDebianPackage) {
  const std::string path_prefix = "/usr/share/datasets/fashion-mnist/t10k-";
  if (!std::filesystem::exists(path_prefix + "images-idx3-ubyte.gz"))
    GTEST_SKIP() << "install dataset-fashion-mnist";
  const nlohmann::json summary = run_and_parse_summary(
      std::format("convert {0}images-idx3-ubyte.gz --labels {0}labels-idx1-ubyte.gz -o x.h5", path_prefix),
      3);
  EXPECT_EQ(summary["image_shape"], nlohmann::json({28, 28}));
  EXPECT_EQ(read_dataset("x.h5", "labels").sum(), 45 * 1000);
  const std::string bytes = run_shell("gzip -dc " + path_prefix + "images-idx3-ubyte.gz").standard_output;
  const Eigen::Map<const Matrix<std::uint8_t>> pixels(reinterpret_cast<const std::uint8_t*>(&bytes.at(16)),
                                                      784, 10000);
  EXPECT_TRUE(read_dataset("x.h5", "X") == pixels.transpose().cast<double>());
}

class PythonTools : public ProgramTest {};

TEST_F(PythonTools, FilesInteroperateInBothDirections) {
  const char* python = std::getenv("ISPNMF_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "set ISPNMF_PYTHON to a Python with anndata, h5py, pandas and SciPy";
  const ProcessResult process_result = run_shell(
      std::format("'{}' '{}/tests/python/interoperate.py' '{}'", python, ISPNMF_SOURCE, ISPNMF_PROGRAM));
  EXPECT_EQ(process_result.exit_code, 0) << process_result.standard_error;
}

}  // namespace
}  // namespace ispnmf::test
