// The libFuzzer target for every parser that ispnmf implements. See docs/inputs.md for its usage.
#include <zip.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "io/formats/matlab5.hpp"
#include "io/hdf5/initialization.hpp"
#include "io/loading/source_reader.hpp"
#include "ispnmf/error.hpp"
#include "parallel/threads.hpp"

namespace ispnmf {
namespace {

const parallel::Communicator* fuzz_comm = nullptr;

void read_full_input(const io::InputOptions& options) {
  try {
    const std::unique_ptr<io::DataSource> data_source = io::open_input(*fuzz_comm, options);
    const io::MatrixMetadata& metadata = data_source->get_metadata();
    if (std::max({metadata.sample_count, metadata.feature_count, metadata.entry_count}) > 100'000)
      return;  // valid, but too slow
    data_source->read_annotations();
    matrix::ColumnBlock<float> local_block;
    data_source->read_local_block(local_block);
    if (local_block.get_column_count() != metadata.sample_count ||
        std::ssize(local_block.values) > metadata.entry_count)
      std::abort();
    for (const std::int32_t feature_index : local_block.feature_indices) {
      if (feature_index < 0 || feature_index >= metadata.feature_count) std::abort();
    }
  } catch (const InputError& error) {
    // A message from a standard library exception indicates a missing validation in the parser.
    for (const char* error_fragment : {"basic_string", "vector", "std::", "bad optional", "out of memory"}) {
      const std::string_view message = error.what();
      if (message.substr(0, message.find('\'')).find(error_fragment) != std::string_view::npos &&
          message.find("labels") == std::string_view::npos)
        std::abort();
    }
  }
}

/// Reads `path` through Level5File directly, without matio's listing of the variables.
void read_level5_file(const char* path, Index variant) {
  try {
    const bool is_sparse = variant % 2 == 1;
    const io::Source source =
        io::Level5File(path).open_variable({is_sparse ? "testsparse" : "testmatrix", 3, 5}, is_sparse);
    const io::InputOptions options{path, "", "", variant < 2 ? io::Axis::kRows : io::Axis::kColumns};
    matrix::ColumnBlock<double> local_block;
    io::make_data_source(*fuzz_comm, options, source)->read_local_block(local_block);
  } catch (const Error&) {
    return;
  }
}

/// Writes a workbook whose sheet, shared strings and styles are all `xml`, as mutations of a zip file rarely
/// keep its checksums valid.
void write_workbook(const char* path, std::string_view xml) {
  const std::map<std::string, std::string_view> parts{
      {"xl/workbook.xml", R"(<sheet name="a" id="a"/>)"},
      {"xl/_rels/workbook.xml.rels",
       R"(<a><b Id="a" Target="a"/><b Type="sharedStrings" Target="a"/><b Type="styles" Target="a"/></a>)"},
      {"xl/a", xml}};
  zip_t* archive = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : parts)
    zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
  zip_close(archive);
}

}  // namespace
}  // namespace ispnmf

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using namespace ispnmf;
  io::initialize_hdf5();
  static const io::Hdf5Scope hdf5_scope;
  static const parallel::Communicator comm;
  fuzz_comm = &comm;
  parallel::set_thread_count(1);
  std::filesystem::create_directory("images");
  std::ofstream("cube.img") << std::string(48, '@');
  std::ofstream("table.csv") << "id,x,y\na,1,2\nb,3,4\nc,5,6\n";
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ispnmf;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  // Skip HDF5 files, which the HDF5 library parses.
  if (bytes.find("\x89HDF") != std::string_view::npos) return 0;
  const bool is_image = std::ranges::contains(std::array{"P2", "P3", "P5", "P6"}, bytes.substr(0, 2));
  const char* path = is_image ? "images/1.pgm" : bytes.starts_with("ENVI") ? "cube.hdr" : "input";
  std::filesystem::remove(path);
  if (bytes.starts_with("<x>")) {
    write_workbook(path, bytes);
  } else {
    std::ofstream(path, std::ios::binary) << bytes;
  }

  io::InputOptions options{is_image ? "images" : path};
  if (size % 2 == 1) options.sample_axis = io::Axis::kColumns;
  if (size % 7 < 2) options.has_header = size % 7 == 0;
  if (size % 11 < 2) options.has_row_names = size % 11 == 0;
  if (size % 13 == 0) options.labels = "2";
  if (size % 17 < 2) (size % 17 == 0 ? options.drop_columns : options.keep_columns) = "1,3-4";
  if (size % 19 < 2) (size % 19 == 0 ? options.drop_rows : options.keep_rows) = "1,3-4";
  if (size % 23 < 2) options.decimal_separator = size % 23 == 0 ? '.' : ',';
  options.reads_missing_as_nan = size % 3 == 0;
  if (bytes.starts_with("MATLAB")) {
    read_level5_file(path, static_cast<Index>(size % 4));
    return 0;
  }
  read_full_input(options);
  read_full_input({"table.csv", "", path});

  constexpr std::array kTextFormats{"triplets", "libsvm", "bag-of-words", "table"};
  constexpr std::array kEncodings{"", "", "", "cp1252", "utf-16"};
  read_full_input({.path = path,
                   .format = kTextFormats[size % kTextFormats.size()],
                   .encoding = kEncodings[size % kEncodings.size()]});
  return 0;
}
