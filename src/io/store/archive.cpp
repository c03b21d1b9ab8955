#include "io/store/archive.hpp"

#include <cstring>
#include <format>

#include "core/buffer.hpp"
#include "core/error_context.hpp"
#include "io/store/atomic_write.hpp"
#include "parallel/runtime.hpp"

namespace ispnmf::io {
namespace {

/// Calls copy_run(index in the local block, index among the retained samples, length) for each run of
/// consecutive `retained_indices`.
template <class Function>
void for_each_retained_run(std::span<const Index> retained_indices, const Function& copy_run) {
  for (Index run_begin = 0, run_end = 1; run_begin < std::ssize(retained_indices); ++run_end) {
    if (run_end < std::ssize(retained_indices) &&
        retained_indices[run_end] == retained_indices[run_end - 1] + 1)
      continue;
    copy_run(retained_indices[run_begin], run_begin, run_end - run_begin);
    run_begin = run_end;
  }
}

void create_array_dataset(hid_t file, const std::string& path, const NumericArray& array,
                          Index sample_count) {
  std::vector<Index> shape{array.distribution == Distribution::kReplicated ? array.row_count : sample_count};
  if (array.dimension_count == 2) shape.push_back(array.column_count);
  h5::create_dataset(file, path, h5::get_native_type(array.data_type), shape);
}

void write_local_rows(RowWriter& writer, const std::string& path, const NumericArray& array,
                      Range local_range, std::span<const Index> retained_indices) {
  const auto* rows = static_cast<const char*>(array.data);
  Buffer<char> padded_rows;
  if (array.row_count < local_range.count) {
    const Index row_bytes = array.column_count * get_value_size(array.data_type);
    padded_rows.assign(local_range.count * row_bytes, 0);
    for_each_retained_run(retained_indices, [&](Index local_index, Index retained_index, Index row_count) {
      std::memcpy(&padded_rows[local_index * row_bytes], rows + retained_index * row_bytes,
                  row_count * row_bytes);
    });
    rows = padded_rows.data();
  }
  writer.write_rows(path, local_range, h5::get_native_type(array.data_type), rows);
}

workflow::ResultHeader read_local_header(const std::filesystem::path& path) {
  workflow::ResultHeader header;
  const h5::Handle file = h5::open_file(path);
  header.root = h5::read_attributes(file);
  if (!header.is_archive()) return {};
  if (h5::has_object(file, "options")) header.options = h5::read_attributes(h5::open_object(file, "options"));
  for (const std::string& name : h5::list_objects(file)) {
    const h5::Handle object = h5::open_object(file, name);
    if (!h5::is_group(object)) header.shapes[name] = h5::get_shape(object);
  }
  return header;
}

}  // namespace

void write_archive(const parallel::Communicator& comm, const std::filesystem::path& path,
                   const ResultData& result, const std::map<std::string, NumericArray>& state,
                   const workflow::SampleLayout& layout, const std::filesystem::path& backup_path) {
  std::map<std::string, NumericArray> arrays = result.arrays;
  for (const auto& [name, array] : state) arrays[std::string(kStatePrefix) + name] = array;
  const auto create_objects = [&](hid_t file) {
    for (const auto& [name, array] : arrays)
      create_array_dataset(file, name, array, layout.partition.get_total_count());
    for (const auto& [name, list] : result.lists) {
      if (count_items(list) > 0) h5::write_list(file, name, list);
    }
    for (const auto& [name, attributes] : result.attributes) h5::write_attributes(file, name, attributes);
  };
  const auto write_local_data = [&](RowWriter& writer) {
    for (const auto& [name, array] : arrays) {
      if (array.distribution != Distribution::kReplicated) {
        write_local_rows(writer, name, array, layout.partition.get_block(comm.get_rank()),
                         layout.retained_indices);
      } else if (comm.is_root()) {
        writer.write_rows(name, {0, array.row_count}, h5::get_native_type(array.data_type), array.data);
      }
    }
  };
  write_hdf5_atomically(comm, path, {create_objects, write_local_data, /*has_checksum=*/true, backup_path});
}

parallel::Partition validate_result(const parallel::Communicator& comm, const ResultData& result) {
  parallel::check_same_value(comm, "arrays", std::ssize(result.arrays));
  const Attributes root = result.attributes.contains("/") ? result.attributes.at("/") : Attributes();
  std::optional<Index> local_sample_count;
  comm.run_and_propagate_errors([&] {
    if (!workflow::ResultHeader{root, {}, {}}.is_archive())
      throw InputError("the result has no root attribute program = ispnmf");
    for (const auto& [name, array] : result.arrays) {
      if (array.distribution == Distribution::kReplicated) continue;
      if (local_sample_count.value_or(array.row_count) != array.row_count) {
        throw InputError(std::format("/{} has {} local rows, but another array has {}", name, array.row_count,
                                     *local_sample_count));
      }
      local_sample_count = array.row_count;
    }
  });
  parallel::Partition partition = comm.gather_partition(local_sample_count.value_or(0));
  const auto sample_count = get_attribute<Index>(root, "samples");
  if (comm.reduce_any(local_sample_count && partition.get_total_count() != sample_count)) {
    throw InputError(std::format("the processes store {} rows of the result, but its attribute samples is {}",
                                 partition.get_total_count(), sample_count));
  }
  return partition;
}

workflow::ResultHeader read_header(const parallel::Communicator& comm, const std::filesystem::path& path) {
  workflow::ResultHeader header;
  comm.run_on_root([&] {
    try {
      header = read_local_header(path);
    } catch (const Error&) {
      header = {};  // not HDF5, so not an archive
    }
  });
  if (!comm.reduce_any(header.is_archive())) return {};
  comm.run_and_propagate_errors([&] {
    if (!comm.is_root())
      header = run_with_error_context<Error>(path.string(), [&] { return read_local_header(path); });
  });
  if (const auto version = get_attribute<Index>(header.root, "format_version");
      version > workflow::kFormatVersion) {
    throw InputError(
        std::format("{} has format version {}, and this ispnmf reads up to {}; use a newer ispnmf",
                    path.string(), version, workflow::kFormatVersion));
  }
  return header;
}

workflow::ResultHeader read_result_header(const parallel::Communicator& comm,
                                          const std::filesystem::path& path) {
  workflow::ResultHeader header = read_header(comm, path);
  if (!header.is_archive()) throw InputError(path.string() + " is missing, or is not a result of ispnmf");
  return header;
}

StateReader::StateReader(const parallel::Communicator& comm, const std::filesystem::path& path,
                         workflow::SampleLayout layout)
    : comm_(comm),
      path_(path),
      layout_(std::move(layout)),
      unrestored_shapes_(read_header(comm, path).shapes) {
  run_with_error_context<Error>(path.string(),
                                [&] { comm.run_and_propagate_errors([&] { file_ = h5::open_file(path); }); });
}

bool StateReader::restore_variable(const CheckpointVariable& variable) {
  const auto entry = unrestored_shapes_.extract(std::string(kStatePrefix) + variable.name);
  if (entry.empty()) return false;
  const NumericArray array = variable.get_view();
  const std::vector<Index>& shape = entry.mapped();
  const auto read_values = [&] {
    const bool is_replicated = array.distribution == Distribution::kReplicated;
    if (std::ssize(shape) != array.dimension_count ||
        (!is_replicated && shape[0] != layout_.partition.get_total_count()))
      throw Error(std::format("{} has the unexpected shape ({})", entry.key(), join_values(shape, " x ")));
    const Index column_count = shape.size() == 2 ? shape[1] : 1;
    const Range file_rows =
        is_replicated ? Range{0, shape[0]} : layout_.partition.get_block(comm_.get_rank());
    const Index row_count = is_replicated ? file_rows.count : std::ssize(layout_.retained_indices);
    const Index row_bytes = column_count * get_value_size(array.data_type);
    char* rows = static_cast<char*>(variable.resize_array(row_count, column_count));
    Buffer<char> padded_rows(row_count < file_rows.count ? file_rows.count * row_bytes : 0);
    h5::read_rows(h5::open_object(file_, entry.key()), file_rows, h5::get_native_type(array.data_type),
                  padded_rows.empty() ? rows : padded_rows.data());
    if (padded_rows.empty()) return;
    for_each_retained_run(layout_.retained_indices,
                          [&](Index local_index, Index retained_index, Index run_length) {
                            std::memcpy(rows + retained_index * row_bytes,
                                        &padded_rows[local_index * row_bytes], run_length * row_bytes);
                          });
  };
  run_with_error_context<Error>(path_.string(), [&] { comm_.run_and_propagate_errors(read_values); });
  return true;
}

}  // namespace ispnmf::io
