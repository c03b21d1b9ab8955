#include "io/store/row_writer.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <ranges>

#include "core/buffer.hpp"

namespace ispnmf::io {
namespace {

/// The size of one transfer. HDF5 1.10's independent MPI-IO transfers fail above 2 GiB, and a type conversion
/// needs a buffer of this size.
constexpr Index kSlabBytes = Index{16} << 20;

}  // namespace

void RowWriter::write_rows(const std::string& path, Range row_range, hid_t type, const void* data) {
  const std::string action = "write " + path;
  const h5::Handle dataset = h5::open_object(file_, path);
  const std::vector<Index> shape = h5::get_shape(dataset);
  const Index column_count = shape.size() == 2 ? shape[1] : 1;
  if (row_range.count == 0 || column_count == 0) return;
  const h5::Handle stored_type(H5Dget_type(dataset), action);
  const Index source_row_bytes = column_count * static_cast<Index>(H5Tget_size(type));
  const Index stored_row_bytes = column_count * static_cast<Index>(H5Tget_size(stored_type));
  const Index max_row_bytes = std::max(source_row_bytes, stored_row_bytes);
  const Index slab_row_count = std::clamp<Index>(kSlabBytes / max_row_bytes, 1, row_range.count);
  const auto dataset_offset = static_cast<Index>(H5Dget_offset(dataset));

  // The digest covers the stored bytes, so the conversion precedes H5Dwrite.
  Buffer<char> converted_rows(H5Tequal(type, stored_type) > 0 ? 0 : slab_row_count * max_row_bytes);
  for (Index row_index = row_range.first; row_index < row_range.end(); row_index += slab_row_count) {
    const Range slab = row_range.get_subrange(row_index, slab_row_count);
    const char* rows = static_cast<const char*>(data) + (row_index - row_range.first) * source_row_bytes;
    if (!converted_rows.empty()) {
      std::memcpy(converted_rows.data(), rows, slab.count * source_row_bytes);
      h5::check_status(H5Tconvert(type, stored_type, slab.count * column_count, converted_rows.data(),
                                  nullptr, H5P_DEFAULT),
                       action);
      rows = converted_rows.data();
    }
    h5::write_rows(dataset, slab, stored_type, rows);
    digest_ += compute_write_digest(std::span(rows, slab.count * stored_row_bytes),
                                    dataset_offset + row_index * stored_row_bytes);
  }

  const Range written_range{dataset_offset + row_range.first * stored_row_bytes,
                            row_range.count * stored_row_bytes};
  Range& byte_range = byte_ranges_.try_emplace(h5::get_object_path(dataset), written_range).first->second;
  const Index first_offset = std::min(byte_range.first, written_range.first);
  byte_range = {first_offset, std::max(byte_range.end(), written_range.end()) - first_offset};
}

WriteRecord RowWriter::gather_record(const parallel::Communicator& comm) const {
  std::vector<Index> bounds;  // for each object: minus its first written offset, and its end offset
  comm.run_and_propagate_errors([&] {
    for (const std::string& path : h5::list_objects(file_)) {
      const auto entry = byte_ranges_.find("/" + path);
      const bool is_written = entry != byte_ranges_.end();
      bounds.push_back(is_written ? -entry->second.first : std::numeric_limits<Index>::min());
      bounds.push_back(is_written ? entry->second.end() : 0);
    }
  });
  bounds = comm.reduce_max(bounds);
  WriteRecord record;
  for (const auto object_bounds : bounds | std::views::chunk(2)) {
    if (object_bounds[1] > 0)
      record.byte_ranges.push_back({-object_bounds[0], object_bounds[1] + object_bounds[0]});
  }
  for (const WriteDigest local_digest : comm.all_gather(digest_)) record.digest += local_digest;
  return record;
}

}  // namespace ispnmf::io
