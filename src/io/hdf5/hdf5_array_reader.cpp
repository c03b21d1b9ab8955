#include "io/hdf5/hdf5_array_reader.hpp"

#include <lzf.h>
#include <format>

#include <algorithm>
#include <array>
#include <optional>

#include "core/buffer.hpp"
#include "io/streams/pipeline.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

constexpr H5Z_filter_t kLzfFilterId = 32000;

/// A decompression-only HDF5 filter. `parameters[2]`, if present, is the chunk size in bytes.
std::size_t decompress_lzf(unsigned flags, std::size_t parameter_count, const unsigned* parameters,
                           std::size_t compressed_size, std::size_t* buffer_size, void** data) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  for (std::size_t capacity = std::max<std::size_t>(parameter_count > 2 ? parameters[2] : 0, *buffer_size);
       capacity <= UINT32_MAX; capacity *= 2) {
    void* decompressed_buffer = H5allocate_memory(capacity, false);
    if (decompressed_buffer == nullptr) break;
    if (const std::size_t decompressed_size =
            lzf_decompress(*data, compressed_size, decompressed_buffer, capacity);
        decompressed_size > 0) {
      H5free_memory(std::exchange(*data, decompressed_buffer));
      *buffer_size = capacity;
      return decompressed_size;
    }
    const bool is_buffer_too_small = errno == E2BIG;
    H5free_memory(decompressed_buffer);
    if (!is_buffer_too_small) break;
  }
  return 0;
}

/// Returns the element type of `dataset` if it is a native little-endian number, and nullopt otherwise.
std::optional<NumberType> get_native_number_type(hid_t dataset) {
  const h5::Handle stored_type(H5Dget_type(dataset), "read the data set's type");
  for (const hid_t native_type :
       {H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32,
        H5T_NATIVE_INT64, H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64}) {
    if (H5Tequal(stored_type, native_type) > 0)
      return NumberType{h5::get_type_name(dataset)[0], static_cast<Index>(H5Tget_size(stored_type))};
  }
  return {};
}

std::vector<H5Z_filter_t> list_filters(hid_t properties, const std::string& dataset_name) {
  std::vector<H5Z_filter_t> filters;
  for (int filter_index = 0; filter_index < H5Pget_nfilters(properties); ++filter_index) {
    std::array<char, 32> name{};
    filters.push_back(H5Pget_filter2(properties, filter_index, nullptr, nullptr, nullptr, name.size(),
                                     name.data(), nullptr));
    if (H5Zfilter_avail(filters.back()) <= 0) {
      throw Error(
          std::format("{} uses the unsupported HDF5 filter {} ({}); save it with gzip, LZF or no compression",
                      dataset_name, filters.back(), name.data()));
    }
  }
  return filters;
}

Range intersect_ranges(Range a, Range b) {
  const Index first_index = std::max(a.first, b.first);
  return {first_index, std::min(a.end(), b.end()) - first_index};
}

struct ChunkReader {
  std::shared_ptr<h5::Handle> dataset;
  std::string name;
  NumberType type;
  std::vector<H5Z_filter_t> filters;
  Index chunk_height;
  Index chunk_width;

  struct Chunk {
    Range row_range;
    Range column_range;
    std::uint32_t filter_mask = 0;
    Buffer<char> bytes;
    Buffer<char> scratch_buffer;
  };

  Index compute_chunk_size() const { return chunk_height * chunk_width * type.byte_count; }

  /// Reads the raw bytes of `chunk`. Returns false if the chunk is not allocated in the file.
  bool fetch_chunk(Chunk& chunk) const {
    const std::array<hsize_t, 2> chunk_offset{static_cast<hsize_t>(chunk.row_range.first),
                                              static_cast<hsize_t>(chunk.column_range.first)};
    hsize_t stored_size = 0;
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // thread-local in a thread-safe HDF5 build
    if (H5Dget_chunk_storage_size(*dataset, chunk_offset.data(), &stored_size) < 0 || stored_size == 0)
      return false;
    chunk.bytes.resize(stored_size);
#if H5_VERSION_GE(2, 0, 0)
    std::size_t buffer_size = chunk.bytes.size();
    const herr_t status = H5Dread_chunk2(*dataset, H5P_DEFAULT, chunk_offset.data(), &chunk.filter_mask,
                                         chunk.bytes.data(), &buffer_size);
#else
    const herr_t status =
        H5Dread_chunk(*dataset, H5P_DEFAULT, chunk_offset.data(), &chunk.filter_mask, chunk.bytes.data());
#endif
    h5::check_status(status, "read " + name);
    return true;
  }

  bool decode_filter(H5Z_filter_t filter, Buffer<char>& input, Buffer<char>& output) const {
    if (filter == H5Z_FILTER_DEFLATE) return inflate_block(input, output);
    if (filter == kLzfFilterId)
      return lzf_decompress(input.data(), input.size(), output.data(), output.size()) == output.size();
    if (input.size() != output.size()) return false;
    const auto unshuffle_bytes = [element_count = chunk_height * chunk_width, input_data = input.data(),
                                  output_data = output.data()](auto element_size) {
      for (Index element_index = 0; element_index < element_count; ++element_index) {
        for (Index byte_index = 0; byte_index < element_size; ++byte_index)
          output_data[element_index * element_size + byte_index] =
              input_data[byte_index * element_count + element_index];
      }
      return true;
    };
    // A compile-time element size lets the compiler vectorize the loop.
    if (type.byte_count == 4) return unshuffle_bytes(std::integral_constant<Index, 4>());
    return type.byte_count == 8 ? unshuffle_bytes(std::integral_constant<Index, 8>())
                                : unshuffle_bytes(type.byte_count);
  }

  void decode_chunk(Chunk& chunk) const {
    bool is_valid = true;
    for (Index filter_index = std::ssize(filters) - 1; is_valid && filter_index >= 0; --filter_index) {
      if ((chunk.filter_mask >> filter_index & 1U) != 0) continue;
      chunk.scratch_buffer.resize(compute_chunk_size());
      is_valid = decode_filter(filters[filter_index], chunk.bytes, chunk.scratch_buffer);
      chunk.bytes.swap(chunk.scratch_buffer);
    }
    if (!is_valid || std::ssize(chunk.bytes) != compute_chunk_size())
      throw Error(std::format("cannot read {}: the chunk at row {} is corrupt", name, chunk.row_range.first));
  }

  /// Fills an unallocated `chunk` with the data set's fill value, which HDF5 returns for its first element.
  void fill_chunk(Chunk& chunk) const {
    const Range first_row{chunk.row_range.first, 1};
    const h5::Handle stored_type(H5Dget_type(*dataset), "read " + name);
    chunk.bytes.assign(compute_chunk_size(), 0);
    h5::read_rectangle(*dataset, first_row, {chunk.column_range.first, 1}, stored_type, chunk.bytes.data());
    for (Index offset = type.byte_count; offset < compute_chunk_size(); ++offset)
      chunk.bytes[offset] = chunk.bytes[offset - type.byte_count];
    chunk.filter_mask = UINT32_MAX;
  }

  void operator()(Range row_range, Range column_range, OutputPointer output) const {
    const Index chunk_column_count =
        ceil_div(column_range.end(), chunk_width) - column_range.first / chunk_width;
    const Index chunk_row_count = ceil_div(row_range.end(), chunk_height) - row_range.first / chunk_height;
    const auto fetch_next_chunk = [&](Index chunk_index, Chunk& chunk) {
      if (chunk_index >= chunk_column_count * chunk_row_count) return false;
      chunk.row_range = {(row_range.first / chunk_height + chunk_index / chunk_column_count) * chunk_height,
                         chunk_height};
      chunk.column_range = {
          (column_range.first / chunk_width + chunk_index % chunk_column_count) * chunk_width, chunk_width};
      if (!fetch_chunk(chunk)) fill_chunk(chunk);
      return true;
    };
    run_pipeline<Chunk>(
        chunk_column_count * chunk_row_count * compute_chunk_size(), fetch_next_chunk, [&](Chunk& chunk) {
          decode_chunk(chunk);
          const Range overlap_rows = intersect_ranges(row_range, chunk.row_range);
          const Range overlap_columns = intersect_ranges(column_range, chunk.column_range);
          const auto compute_overlap_offset = [&](Range rows, Range columns) {
            return (overlap_rows.first - rows.first) * columns.count + overlap_columns.first - columns.first;
          };
          convert_rectangle(
              type,
              &chunk.bytes[compute_overlap_offset(chunk.row_range, chunk.column_range) * type.byte_count],
              chunk_width, overlap_rows.count, overlap_columns.count,
              advance_pointer(output, compute_overlap_offset(row_range, column_range)), column_range.count);
        });
  }
};

std::string get_file_name(hid_t object) {
  std::string name(std::max<ssize_t>(H5Fget_name(object, nullptr, 0), 0), '\0');
  H5Fget_name(object, name.data(), name.size() + 1);
  return name;
}

}  // namespace

void register_lzf_filter() {
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzfFilterId, 0, 1, "lzf", nullptr, nullptr, decompress_lzf};
  // Unlike H5Zfilter_avail, this does not search the plug-in directories.
  unsigned filter_config = 0;
  if (H5Zget_filter_info(kLzfFilterId, &filter_config) < 0) H5Zregister(&filter);
}

bool is_numeric_dataset(hid_t object) {
  if (H5Iget_type(object) != H5I_DATASET) return false;
  const H5T_class_t type_class = h5::get_type_class(object);
  return type_class == H5T_INTEGER || type_class == H5T_FLOAT || type_class == H5T_ENUM;
}

DenseArrayReader open_hdf5_array(hid_t location, const std::string& path) {
  const auto dataset = std::make_shared<h5::Handle>(h5::open_object(location, path));
  const std::string name = h5::get_object_path(*dataset);
  if (h5::list_fields(*dataset).size() == 2) throw_complex_type_error(name);
  std::vector<Index> shape = is_numeric_dataset(*dataset) ? h5::get_shape(*dataset) : std::vector<Index>();
  if (shape.empty() || shape.size() > 2)
    throw Error(name + " is not a numeric data set with 1 or 2 dimensions");
  shape.resize(2, 1);
  compute_checked_product(shape);

  DenseArrayReader array_reader{name, h5::get_type_name(*dataset), shape[0], shape[1],
                                [dataset](Range row_range, Range column_range, OutputPointer target) {
                                  const auto read_into_buffer = [&]<class OutputType>(OutputType* output) {
                                    h5::read_rectangle(*dataset, row_range, column_range,
                                                       h5::get_native_type<OutputType>(), output);
                                  };
                                  std::visit(read_into_buffer, target);
                                }};
  const h5::Handle properties(H5Dget_create_plist(*dataset), "read " + name);
  const std::optional<NumberType> type = get_native_number_type(*dataset);
  if (H5Pget_layout(properties) == H5D_CHUNKED) {
    std::array<hsize_t, 2> chunk_shape{1, 1};
    H5Pget_chunk(properties, chunk_shape.size(), chunk_shape.data());
    array_reader.row_block_size = static_cast<Index>(chunk_shape[0]);
    array_reader.column_block_size = static_cast<Index>(chunk_shape[1]);
    const std::vector<H5Z_filter_t> filters = list_filters(properties, name);
    const auto is_supported_filter = [](H5Z_filter_t filter) {
      return filter == H5Z_FILTER_DEFLATE || filter == H5Z_FILTER_SHUFFLE || filter == kLzfFilterId;
    };
    unsigned chunk_options = 0;
    H5Pget_chunk_opts(properties, &chunk_options);
    // Unfiltered chunks need no decoding, so HDF5 reads them.
    if (type && chunk_options == 0 && !filters.empty() && std::ranges::all_of(filters, is_supported_filter))
      array_reader.read_rectangle = ChunkReader{
          dataset, name, *type, filters, array_reader.row_block_size, array_reader.column_block_size};
  } else if (type && H5Dget_storage_size(*dataset) > 0 && H5Dget_offset(*dataset) != HADDR_UNDEF) {
    const auto offset = static_cast<Index>(H5Dget_offset(*dataset));
    array_reader.read_rectangle = open_raw_array(open_raw_stream(get_file_name(*dataset)), offset, *type,
                                                 array_reader.row_count, array_reader.column_count)
                                      .read_rectangle;
  }
  return array_reader;
}

}  // namespace ispnmf::io
