#pragma once

#include <hdf5.h>

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/array.hpp"
#include "core/lists.hpp"
#include "parallel/communicator.hpp"

/// A thin wrapper of HDF5's C interface. A failure throws an Error only on the failing process, so collective
/// code calls these functions inside `Communicator::run_and_propagate_errors`.
namespace ispnmf::io::h5 {

/// Owns an HDF5 identifier of any type.
class Handle {
 public:
  Handle() = default;

  /// Takes ownership of `id`, the result of an HDF5 call. If it is negative, throws "cannot `action`: cause".
  Handle(hid_t id, const std::string& action);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }

  /// Closes the identifier and throws on failure, which for a written file indicates data loss.
  void close_handle();

 private:
  hid_t id_ = H5I_INVALID_HID;
};

void check_status(herr_t status, const std::string& action);

Handle create_file(const std::filesystem::path& path);

/// Opens `path` read-only. Not collective.
Handle open_file(const std::filesystem::path& path);

/// Opens `path` through MPI-IO. Opening and closing are collective; data transfers are independent.
Handle open_file_for_writing(const parallel::Communicator& comm, const std::filesystem::path& path);

bool has_object(hid_t location, const std::string& path);
Handle open_object(hid_t location, const std::string& path);
bool is_group(hid_t object);
std::string get_object_path(hid_t object);

/// Returns the paths of all groups and data sets below `location`, recursively.
std::vector<std::string> list_objects(hid_t location);

std::vector<Index> get_shape(hid_t dataset);
H5T_class_t get_type_class(hid_t dataset);

/// Returns the NumPy name of the type of a numeric `dataset`, such as "float32".
std::string get_type_name(hid_t dataset);

hid_t get_native_type(DataType data_type);

template <class T>
hid_t get_native_type() {
  return get_native_type(get_data_type<T>());
}

/// Creates a contiguous data set with early allocation and no fill value, so that processes can write to it
/// independently.
Handle create_dataset(hid_t location, const std::string& path, hid_t type,
                      const std::vector<Index>& dataset_shape);

/// Transfer all columns of `row_range`. A row of a one-dimensional data set is one element.
void read_rows(hid_t dataset, Range row_range, hid_t type, void* data);
void write_rows(hid_t dataset, Range row_range, hid_t type, const void* data);

/// Reads the hyperslab `row_range` x `column_range`. A one-dimensional data set has one column.
void read_rectangle(hid_t dataset, Range row_range, Range column_range, hid_t type, void* data);

/// Reads `range` of `axis`, and all of the other axes.
void read_slab(hid_t dataset, int axis, Range range, hid_t type, void* data);

/// Returns the field names of a compound `dataset`, or an empty vector for any other object.
std::vector<std::string> list_fields(hid_t dataset);

/// Reads all elements of an integer, floating-point or string `dataset`, or its compound field `field_name`.
List read_list(hid_t dataset, const std::string& field_name = {});
void write_list(hid_t location, const std::string& path, const List& list);

/// Writes the single item of `list` as a data set without dimensions.
void write_scalar(hid_t location, const std::string& path, const List& list);

/// Returns the enum of FALSE and TRUE, h5py's encoding of a bool.
Handle create_bool_type();

/// Removes the link `path`, or the attribute `name`, if it exists.
void remove_link(hid_t location, const std::string& path);
void remove_attribute(hid_t object, const std::string& name);

/// Returns the attributes of `object` whose value is a number, a string or a list of integers.
Attributes read_attributes(hid_t object);

/// Reads all elements of the integer, floating-point or string attribute `name`.
List read_attribute_list(hid_t object, const std::string& name);

void write_attribute(hid_t object, const std::string& name, const std::vector<std::string>& strings);

void write_bool_attribute(hid_t object, const std::string& name, bool flag);

/// Writes `attributes` to the object at `path`, which is created as a group if it does not exist.
void write_attributes(hid_t location, const std::string& path, const Attributes& attributes);

}  // namespace ispnmf::io::h5
