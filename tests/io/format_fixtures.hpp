#pragma once

#include <png.h>
#include <turbojpeg.h>

#include <optional>

#include "io/hdf5/hdf5.hpp"
#include "io/input.hpp"
#include "support/mpi/world.hpp"

/// Writers of third-party formats, implemented from their specifications. A matrix argument has the logical
/// shape of the file.
namespace ispnmf::test {

std::string compress_gzip(const std::string& bytes);

/// `type` is one of <f8, >f4, <f2, <i8, >i2 and |u1.
std::string pack_numbers(const std::vector<double>& numbers, const std::string& type);
std::vector<double> flatten_row_major(const Matrix<double>& x);
std::string encode_npy(const std::string& type, const std::vector<Index>& shape, const std::string& data,
                       bool is_fortran_order = false);
std::string encode_npy(const Matrix<double>& x, const std::string& type = "<f8",
                       bool is_fortran_order = false);

struct CsrArrays {
  explicit CsrArrays(const Matrix<double>& x);

  std::vector<Index> indptr{0};
  std::vector<Index> indices;  ///< descending in each row
  std::vector<double> data;
};

void write_zip(const std::string& path, const std::map<std::string, std::string>& members,
               bool is_compressed);
void write_scipy_npz(const std::string& path, const Matrix<double>& x, const std::string& layout,
                     bool is_compressed);

/// Returns `x` in Matrix Market coordinate format, shuffled with `seed`. Some entries are split into two
/// duplicates.
std::string encode_market_coordinates(const Matrix<double>& x, int seed);

enum class Hdf5Layout { kContiguous, kChunked, kGzip, kShuffledGzip, kBigEndianGzip };
void write_hdf5_dense(const std::string& path, const std::string& name, const Matrix<double>& x,
                      Hdf5Layout storage_layout);

/// `version` is 4, 6 (uncompressed) or 7 (compressed).
void write_mat_file(const std::string& path, const std::map<std::string, Matrix<double>>& variables,
                    int version, bool is_sparse);

/// Writes the CSR arrays of `x` and `attributes` to the group `path`.
void write_compressed_matrix(hid_t file, const std::string& path, const Matrix<double>& x,
                             const Attributes& attributes);

/// Both encoders take the `values` of an image of 2 rows and 3 columns.
std::string encode_test_png(const std::string& values, png_uint_32 format);
std::string encode_test_jpeg(const std::string& values, TJPF format);

/// Runs each test in a separate temporary working directory. Every member function is collective.
class InputFiles : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static void write_on_root(const std::function<void()>& write_files) {
    get_world().reduce_any(false);
    get_world().run_on_root(write_files);
  }

  static void write_shared_file(const std::filesystem::path& path, const std::string& bytes);
  static std::string read_file_contents(const std::filesystem::path& path);

  /// Returns the gathered matrix, with one row per sample.
  static Matrix<double> load_matrix(const io::InputOptions& options);

  /// Returns the sample names, feature names and labels of process 0, each joined with "|".
  static std::vector<std::string> load_annotations(const io::InputOptions& options);

  /// Checks that the input equals `x` in both orientations, in both precisions, and when streamed.
  static void expect_matrix(io::InputOptions options, const Matrix<double>& x);

  /// Reads the entire input and returns the message of the InputError, or an empty string if none is thrown.
  static std::string get_input_error(const io::InputOptions& options);

 private:
  std::optional<SharedDirectory> directory_;
  std::filesystem::path original_directory_ = std::filesystem::current_path();
};

}  // namespace ispnmf::test
