#include "io/export/native_writer.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "io/store/atomic_write.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

/// Returns the HDF5 type of each element type that the native layout supports, by NumPy name.
std::map<std::string, hid_t> get_native_element_types() {
  return {{"int8", H5T_NATIVE_INT8},     {"int16", H5T_NATIVE_INT16},   {"int32", H5T_NATIVE_INT32},
          {"int64", H5T_NATIVE_INT64},   {"uint8", H5T_NATIVE_UINT8},   {"uint16", H5T_NATIVE_UINT16},
          {"uint32", H5T_NATIVE_UINT32}, {"uint64", H5T_NATIVE_UINT64}, {"float32", H5T_NATIVE_FLOAT},
          {"float64", H5T_NATIVE_DOUBLE}};
}

void create_native_layout(hid_t file, const MatrixMetadata& metadata) {
  const hid_t type = get_native_element_types().at(metadata.type_name);
  if (metadata.is_sparse) {
    h5::create_dataset(file, "X/data", type, {metadata.entry_count});
    h5::create_dataset(file, "X/indices", H5T_NATIVE_INT32, {metadata.entry_count});
    h5::write_rows(h5::create_dataset(file, "X/indptr", H5T_NATIVE_INT64, {metadata.sample_count + 1}),
                   {metadata.sample_count, 1}, H5T_NATIVE_INT64, &metadata.entry_count);
    h5::write_attributes(file, "X",
                         {{"encoding-type", "csr_matrix"},
                          {"encoding-version", "0.1.0"},
                          {"shape", std::vector{metadata.sample_count, metadata.feature_count}}});
  } else {
    h5::create_dataset(file, "X", type, {metadata.sample_count, metadata.feature_count});
  }
  if (!metadata.image_shape.empty()) h5::write_attributes(file, "X", {{"image_shape", metadata.image_shape}});
  if (!metadata.scene_shape.empty()) h5::write_attributes(file, "X", {{"scene_shape", metadata.scene_shape}});
}

template <class T>
void write_block(RowWriter& writer, Range sample_range, Index first_entry_index,
                 matrix::ColumnBlock<T>& block) {
  if (!block.is_sparse)
    return writer.write_rows("X", sample_range, h5::get_native_type<T>(), block.values.data());
  const Range entry_range{first_entry_index, std::ssize(block.values)};
  for (Index& column_offset : block.column_offsets) column_offset += first_entry_index;
  writer.write_rows("X/indptr", sample_range, H5T_NATIVE_INT64, block.column_offsets.data());
  writer.write_rows("X/indices", entry_range, H5T_NATIVE_INT32, block.feature_indices.data());
  writer.write_rows("X/data", entry_range, h5::get_native_type<T>(), block.values.data());
}

/// Sets the stored entry count and the element type of `metadata`. This requires a full pass, as summing
/// duplicate entries changes the count and may exceed the range of the input type. Collective.
void compute_sparse_metadata(const parallel::Communicator& comm, DataSource& data_source,
                             MatrixMetadata& metadata) {
  Index stored_count = 0;
  bool needs_double = false;
  data_source.stream_blocks([&](Range /*local_range*/, const matrix::ColumnBlock<double>& block) {
    stored_count += std::ssize(block.values);
    const auto loses_precision = [](double value) {
      return static_cast<float>(value) != value && !std::isnan(value);
    };
    needs_double = needs_double || std::ranges::any_of(block.values, loses_precision);
  });
  metadata.entry_count = comm.reduce_sum(stored_count);
  metadata.type_name = comm.reduce_any(needs_double) ? "float64" : "float32";
}

void check_exact_conversion(const MatrixMetadata& source_metadata, const matrix::ColumnBlock<double>& block) {
  const auto is_rounded = [](double value) { return std::abs(value) >= 0x1p53; };
  if (source_metadata.type_name.ends_with("int64") && std::ranges::any_of(block.values, is_rounded))
    throw InputError(
        "the input contains integers of magnitude 2^53 or more, which float64 cannot represent exactly");
}

}  // namespace

void write_native_file(const parallel::Communicator& comm, const std::filesystem::path& path,
                       const MatrixMetadata& metadata, Range local_range, Index first_entry_index,
                       const std::function<matrix::ColumnBlock<float>(Range)>& make_samples,
                       const std::function<std::int32_t(Index)>& get_label) {
  const Index block_size = 1 + (Index{1} << 22) / (metadata.entry_count / metadata.sample_count + 1);
  const auto write_local_rows = [&](RowWriter& writer) {
    for (Index first_sample_index = local_range.first; first_sample_index < local_range.end();
         first_sample_index += block_size) {
      const Range sample_range = local_range.get_subrange(first_sample_index, block_size);
      matrix::ColumnBlock<float> block = make_samples(sample_range);
      write_block(writer, sample_range, first_entry_index, block);
      first_entry_index += std::ssize(block.values);
      std::vector<std::int32_t> labels;
      for (Index j = sample_range.first; j < sample_range.end(); ++j) labels.push_back(get_label(j));
      writer.write_rows("labels", sample_range, H5T_NATIVE_INT32, labels.data());
    }
  };
  const auto create_layout = [&](hid_t file) {
    h5::create_dataset(file, "labels", H5T_NATIVE_INT32, {metadata.sample_count});
    create_native_layout(file, metadata);
  };
  write_hdf5_atomically(comm, path, {create_layout, write_local_rows});
}

MatrixMetadata convert_to_native(const parallel::Communicator& comm, const std::filesystem::path& path,
                                 DataSource& data_source, const Annotations& annotations) {
  MatrixMetadata metadata = data_source.get_metadata();
  metadata.sample_axis = Axis::kRows;
  if (metadata.is_sparse) compute_sparse_metadata(comm, data_source, metadata);
  if (metadata.type_name == "bool") metadata.type_name = "uint8";
  if (!get_native_element_types().contains(metadata.type_name))
    metadata.type_name = metadata.type_name == "float16" ? "float32" : "float64";

  const auto create_layout = [&](hid_t file) {
    create_native_layout(file, metadata);
    for (const auto& [name, list] : annotations.get_lists_by_name()) {
      if (count_items(*list) > 0) h5::write_list(file, name, *list);
    }
  };
  // This callback communicates, which is safe because every step propagates its errors to all processes.
  std::optional<InputError> input_error;
  const auto write_local_rows = [&](RowWriter& writer) {
    Index written_count = 0;
    try {
      data_source.stream_blocks([&](Range local_range, matrix::ColumnBlock<double>& block) {
        const parallel::Partition entry_partition = comm.gather_partition(std::ssize(block.values));
        comm.run_and_propagate_errors([&] {
          check_exact_conversion(data_source.get_metadata(), block);
          write_block(writer, local_range, written_count + entry_partition.get_block(comm.get_rank()).first,
                      block);
        });
        written_count += entry_partition.get_total_count();
      });
    } catch (const InputError& error) {
      input_error = error;
      throw;
    }
  };
  try {
    write_hdf5_atomically(comm, path, {create_layout, write_local_rows});
  } catch (const Error&) {
    if (input_error) throw InputError(*input_error);
    throw;
  }
  return metadata;
}

}  // namespace ispnmf::io
