#include "io/format_fixtures.hpp"

#include <isa-l/igzip_lib.h>
#include <matio.h>
#include <zip.h>
#include <format>

#include <fstream>
#include <random>
#include <sstream>

#include "io/hdf5/hdf5.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::test {
namespace {

template <class V>
std::string encode_number(V value, bool is_big_endian) {
  std::string bytes(reinterpret_cast<const char*>(&value), sizeof(V));
  if (is_big_endian) std::ranges::reverse(bytes);
  return bytes;
}

template <class T>
Matrix<double> convert_to_dense(const matrix::ColumnBlock<T>& block) {
  Matrix<double> dense_matrix = Matrix<double>::Zero(block.feature_count, block.get_column_count());
  for (Index j = 0; j < block.get_column_count(); ++j) {
    Index previous_feature_index = -1;
    block.for_each_entry(j, [&](Index feature_index, T value) {
      EXPECT_GT(feature_index, std::exchange(previous_feature_index, feature_index));
      dense_matrix(feature_index, j) = value;
    });
  }
  return dense_matrix;
}

template <class T>
Matrix<double> load_with_precision(io::DataSource& data_source) {
  matrix::ColumnBlock<T> local_block;
  data_source.read_local_block(local_block);
  EXPECT_EQ(local_block.is_sparse, data_source.get_metadata().is_sparse);
  return gather_columns(convert_to_dense(local_block)).transpose();
}

}  // namespace

std::string compress_gzip(const std::string& bytes) {
  std::string uncompressed_bytes = bytes;
  std::string compressed_bytes(2 * bytes.size() + 1024, '\0');
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<std::uint8_t*>(uncompressed_bytes.data());
  stream->avail_in = uncompressed_bytes.size();
  stream->next_out = reinterpret_cast<std::uint8_t*>(compressed_bytes.data());
  stream->avail_out = compressed_bytes.size();
  EXPECT_EQ(isal_deflate_stateless(stream.get()), COMP_OK);
  return compressed_bytes.substr(0, stream->total_out);
}

std::string pack_numbers(const std::vector<double>& numbers, const std::string& type) {
  std::string bytes;
  for (const double number : numbers) {
    if (type == "<f8") bytes += encode_number(number, false);
    if (type == ">f4") bytes += encode_number(static_cast<float>(number), true);
    if (type == "<f2") bytes += encode_number(Eigen::half(static_cast<float>(number)), false);
    if (type == "<i8") bytes += encode_number(static_cast<std::int64_t>(number), false);
    if (type == ">i2") bytes += encode_number(static_cast<std::int16_t>(number), true);
    if (type == "<i2") bytes += encode_number(static_cast<std::int16_t>(number), false);
    if (type == "|u1") bytes += encode_number(static_cast<std::uint8_t>(number), false);
  }
  return bytes;
}

std::vector<double> flatten_row_major(const Matrix<double>& x) {
  const Matrix<double> transposed_matrix = x.transpose();
  return {transposed_matrix.data(), transposed_matrix.data() + transposed_matrix.size()};
}

std::string encode_npy(const std::string& type, const std::vector<Index>& shape, const std::string& data,
                       bool is_fortran_order) {
  const std::string header = std::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}   \n",
                                         type, is_fortran_order ? "True" : "False", join_values(shape, ", "),
                                         shape.size() == 1 ? "," : "");
  return std::string("\x93NUMPY\x01") + '\0' +
         encode_number(static_cast<std::uint16_t>(header.size()), false) + header + data;
}

std::string encode_npy(const Matrix<double>& x, const std::string& type, bool is_fortran_order) {
  const std::vector<double> numbers =
      is_fortran_order ? flatten_row_major(x.transpose()) : flatten_row_major(x);
  return encode_npy(type, {x.rows(), x.cols()}, pack_numbers(numbers, type), is_fortran_order);
}

CsrArrays::CsrArrays(const Matrix<double>& x) {
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = x.cols() - 1; j >= 0; --j) {
      if (x(i, j) == 0) continue;
      indices.push_back(j);
      data.push_back(x(i, j));
    }
    indptr.push_back(std::ssize(data));
  }
}

void write_zip(const std::string& path, const std::map<std::string, std::string>& members,
               bool is_compressed) {
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : members) {
    const zip_int64_t member_index =
        zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, member_index, is_compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 1);
  }
  EXPECT_EQ(zip_close(archive), 0);
}

void write_scipy_npz(const std::string& path, const Matrix<double>& x, const std::string& layout,
                     bool is_compressed) {
  const CsrArrays csr_arrays(layout == "csc" ? x.transpose() : x);
  const auto encode_list = [](const auto& items, const char* type) {
    return encode_npy(type, {std::ssize(items)}, pack_numbers({items.begin(), items.end()}, type));
  };
  std::map<std::string, std::string> members{
      {"format.npy", encode_npy("|S3", {}, layout)},
      {"shape.npy", encode_list(std::vector{x.rows(), x.cols()}, "<i8")},
      {"data.npy", encode_list(csr_arrays.data, "<f8")}};
  std::vector<Index> row_indices;
  for (Index row = 0; row + 1 < std::ssize(csr_arrays.indptr); ++row)
    row_indices.resize(csr_arrays.indptr[row + 1], row);
  members[layout == "coo" ? "row.npy" : "indptr.npy"] =
      encode_list(layout == "coo" ? row_indices : csr_arrays.indptr, "<i8");
  members[layout == "coo" ? "col.npy" : "indices.npy"] = encode_list(csr_arrays.indices, "<i8");
  write_zip(path, members, is_compressed);
}

std::string encode_market_coordinates(const Matrix<double>& x, int seed) {
  std::vector<std::string> lines;
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) {
      const int duplicate_count = (i + j) % 7 == 0 ? 2 : 1;
      if (x(i, j) != 0)
        lines.insert(lines.end(), duplicate_count,
                     std::format("{} {} {}\n", i + 1, j + 1, format_value(x(i, j) / duplicate_count)));
    }
  }
  std::shuffle(lines.begin(), lines.end(), std::mt19937(seed));
  return std::format("%%MatrixMarket matrix coordinate real general\n% a comment\n{} {} {}\n{}", x.rows(),
                     x.cols(), lines.size(), join_values(lines, ""));
}

void write_hdf5_dense(const std::string& path, const std::string& name, const Matrix<double>& x,
                      Hdf5Layout storage_layout) {
  namespace h5 = io::h5;
  const h5::Handle file = h5::create_file(path);
  const h5::Handle properties(H5Pcreate(H5P_DATASET_CREATE), "create");
  const std::array<hsize_t, 2> shape{static_cast<hsize_t>(x.rows()), static_cast<hsize_t>(x.cols())};
  const std::array<hsize_t, 2> chunk_shape{shape[0] / 3 + 1, shape[1] / 4 + 1};
  if (storage_layout != Hdf5Layout::kContiguous) H5Pset_chunk(properties, 2, chunk_shape.data());
  if (storage_layout == Hdf5Layout::kShuffledGzip) H5Pset_shuffle(properties);
  if (storage_layout >= Hdf5Layout::kGzip) H5Pset_deflate(properties, 1);
  const h5::Handle dataset(
      H5Dcreate2(file, name.c_str(),
                 storage_layout == Hdf5Layout::kBigEndianGzip ? H5T_IEEE_F64BE : H5T_NATIVE_DOUBLE,
                 h5::Handle(H5Screate_simple(2, shape.data(), nullptr), "create"), H5P_DEFAULT, properties,
                 H5P_DEFAULT),
      "create");
  // Trailing zero rows are not written, which can leave their chunks unallocated.
  Index row_count = x.rows();
  while (storage_layout != Hdf5Layout::kContiguous && row_count > 0 && x.row(row_count - 1).isZero(0))
    --row_count;
  h5::write_rows(dataset, {0, row_count}, H5T_NATIVE_DOUBLE, flatten_row_major(x).data());
}

void write_mat_file(const std::string& path, const std::map<std::string, Matrix<double>>& variables,
                    int version, bool is_sparse) {
  mat_t* file = Mat_CreateVer(path.c_str(), nullptr, version == 4 ? MAT_FT_MAT4 : MAT_FT_MAT5);
  for (auto [name, x] : variables) {
    std::array<std::size_t, 2> shape{static_cast<std::size_t>(x.rows()), static_cast<std::size_t>(x.cols())};
    CsrArrays csr_arrays(x.transpose());
    std::vector<mat_uint32_t> row_indices(csr_arrays.indices.begin(), csr_arrays.indices.end());
    std::vector<mat_uint32_t> column_offsets(csr_arrays.indptr.begin(), csr_arrays.indptr.end());
    const auto nonzero_count = static_cast<mat_uint32_t>(row_indices.size());
    mat_sparse_t sparse_matrix{nonzero_count,
                               row_indices.data(),
                               nonzero_count,
                               column_offsets.data(),
                               static_cast<mat_uint32_t>(column_offsets.size()),
                               nonzero_count,
                               csr_arrays.data.data()};
    matvar_t* variable =
        Mat_VarCreate(name.c_str(), is_sparse ? MAT_C_SPARSE : MAT_C_DOUBLE, MAT_T_DOUBLE, 2, shape.data(),
                      is_sparse ? static_cast<void*>(&sparse_matrix) : x.data(), MAT_F_DONT_COPY_DATA);
    EXPECT_EQ(Mat_VarWrite(file, variable, version == 7 ? MAT_COMPRESSION_ZLIB : MAT_COMPRESSION_NONE), 0);
    Mat_VarFree(variable);
  }
  Mat_Close(file);
}

std::string encode_test_png(const std::string& values, png_uint_32 format) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = 3;
  image.height = 2;
  image.format = format;
  std::size_t byte_count = 1000;
  std::string bytes(byte_count, '\0');
  EXPECT_TRUE(png_image_write_to_memory(&image, bytes.data(), &byte_count, 0, values.data(), 0, nullptr));
  return bytes.substr(0, byte_count);
}

std::string encode_test_jpeg(const std::string& values, TJPF format) {
  const std::unique_ptr<void, int (*)(tjhandle)> encoder(tjInitCompress(), tjDestroy);
  unsigned char* bytes = nullptr;
  unsigned long byte_count = 0;
  EXPECT_EQ(tjCompress2(encoder.get(), reinterpret_cast<const unsigned char*>(values.data()), 3, 0, 2, format,
                        &bytes, &byte_count, format == TJPF_GRAY ? TJSAMP_GRAY : TJSAMP_444, 100, 0),
            0);
  const std::unique_ptr<unsigned char, void (*)(unsigned char*)> owner(bytes, tjFree);
  return {bytes, bytes + byte_count};
}

void write_compressed_matrix(hid_t file, const std::string& path, const Matrix<double>& x,
                             const Attributes& attributes) {
  const CsrArrays csr_arrays(x);
  io::h5::write_attributes(file, path, attributes);
  io::h5::write_list(file, path + "/indptr", csr_arrays.indptr);
  io::h5::write_list(file, path + "/indices", csr_arrays.indices);
  io::h5::write_list(file, path + "/data", csr_arrays.data);
}

void InputFiles::SetUp() {
  std::filesystem::current_path(directory_.emplace() / "");
}

void InputFiles::TearDown() {
  std::filesystem::current_path(original_directory_);
}

void InputFiles::write_shared_file(const std::filesystem::path& path, const std::string& bytes) {
  get_world().reduce_any(false);  // barrier: no process is still reading the previous file
  get_world().run_on_root([&] {
    if (path.has_parent_path()) create_directories(path.parent_path());
    std::filesystem::remove(path);
    std::ofstream(path, std::ios::binary) << bytes;
  });
}

std::string InputFiles::read_file_contents(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

Matrix<double> InputFiles::load_matrix(const io::InputOptions& options) {
  return load_with_precision<double>(*io::open_input(get_world(), options));
}

std::vector<std::string> InputFiles::load_annotations(const io::InputOptions& options) {
  const io::Annotations loaded_annotations = io::open_input(get_world(), options)->read_annotations();
  std::vector<std::string> joined_lists;
  for (const List* list :
       {&loaded_annotations.sample_names, &loaded_annotations.feature_names, &loaded_annotations.labels})
    get_world().broadcast_value(joined_lists.emplace_back(join_values(format_list(*list), "|")));
  return joined_lists;
}

void InputFiles::expect_matrix(io::InputOptions options, const Matrix<double>& x) {
  for (const io::Axis axis : {io::Axis::kRows, io::Axis::kColumns}) {
    SCOPED_TRACE(std::format("{}, samples in {}", options.path.string(), get_axis_name(axis)));
    options.sample_axis = axis;
    const Matrix<double> expected = axis == io::Axis::kRows ? x : x.transpose();
    const std::unique_ptr<io::DataSource> data_source = io::open_input(get_world(), options);
    EXPECT_TRUE(is_near(load_with_precision<double>(*data_source), expected, 0));
    EXPECT_TRUE(is_near(load_with_precision<float>(*data_source), expected.cast<float>().cast<double>(), 0));
    Index streamed_count = 0;
    data_source->stream_blocks([&](Range local_range, const matrix::ColumnBlock<double>& block) {
      EXPECT_TRUE(convert_to_dense(block) ==
                  expected.middleRows(local_range.first, local_range.count).transpose());
      streamed_count += local_range.count;
    });
    EXPECT_EQ(get_world().reduce_sum(streamed_count), expected.rows());
  }
}

std::string InputFiles::get_input_error(const io::InputOptions& options) {
  try {
    const std::unique_ptr<io::DataSource> data_source = io::open_input(get_world(), options);
    data_source->read_annotations();
    matrix::ColumnBlock<float> local_range;
    data_source->read_local_block(local_range);
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), testing::StartsWith(options.path.string() + ": "));
    return error.what();
  }
  return "";
}

}  // namespace ispnmf::test
