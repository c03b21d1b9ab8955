#include "io/hdf5/hdf5.hpp"

#include <format>

#include <cstring>
#include <string_view>

#include "io/loading/dense_array_reader.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io::h5 {
namespace {

/// Returns the innermost entry of HDF5's error stack, or only the system error message if the entry has one.
std::string get_last_error() {
  std::string cause;
  const auto copy_innermost_error = [](unsigned depth, const H5E_error2_t* error, void* user_data) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(user_data) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, copy_innermost_error, &cause);
  constexpr std::string_view kSystemErrorPrefix = "error message = '";
  if (const auto prefix_offset = cause.find(kSystemErrorPrefix); prefix_offset != std::string::npos) {
    cause.erase(0, prefix_offset + kSystemErrorPrefix.size());
    cause.erase(cause.find('\''));
  }
  if (cause.contains("version")) {
    cause +=
        ". If a newer HDF5 wrote the file, as h5py does with libver='latest', save it without that setting";
  }
  return cause.empty() ? "the HDF5 error stack is empty" : cause;
}

Handle create_file_access_properties() {
  Handle access_properties(H5Pcreate(H5P_FILE_ACCESS), "create the HDF5 file access properties");
  // Some cluster file systems do not support HDF5's file locks. OutputLock protects the outputs instead.
  check_status(H5Pset_file_locking(access_properties, false, true), "disable HDF5 file locking");
  return access_properties;
}

Handle create_link_properties() {
  Handle link_properties(H5Pcreate(H5P_LINK_CREATE), "create a group");
  check_status(H5Pset_create_intermediate_group(link_properties, 1), "create a group");
  return link_properties;
}

Handle create_dataspace(const std::vector<Index>& dataset_shape) {
  const std::vector<hsize_t> dimensions(dataset_shape.begin(), dataset_shape.end());
  return {H5Screate_simple(static_cast<int>(dimensions.size()), dimensions.data(), nullptr),
          "create a dataspace"};
}

/// Returns the memory and file dataspaces of the hyperslab with `ranges`, by axis. It spans the other axes.
std::pair<Handle, Handle> select_hyperslab(hid_t dataset, const std::map<int, Range>& ranges) {
  std::vector<Index> extent = get_shape(dataset);
  std::vector<hsize_t> hyperslab_start(extent.size());
  for (const auto& [axis, range] : ranges) {
    if (axis == 1 && extent.size() == 1) continue;  // a vector has one column
    extent.at(axis) = range.count;
    hyperslab_start[axis] = range.first;
  }
  const std::vector<hsize_t> hyperslab_count(extent.begin(), extent.end());
  Handle file_space(H5Dget_space(dataset), "select rows");
  check_status(H5Sselect_hyperslab(file_space, H5S_SELECT_SET, hyperslab_start.data(), nullptr,
                                   hyperslab_count.data(), nullptr),
               "select rows");
  return {create_dataspace(extent), std::move(file_space)};
}

std::vector<const char*> get_c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

Handle create_string_type() {
  Handle type(H5Tcopy(H5T_C_S1), "create the HDF5 string type");
  check_status(H5Tset_size(type, H5T_VARIABLE), "create the HDF5 string type");
  check_status(H5Tset_cset(type, H5T_CSET_UTF8), "create the HDF5 string type");
  return type;
}

/// Reads a data set or an attribute through `read_data(type, data)`, which wraps H5Dread or H5Aread.
template <class ReadFunction>
List read_values(hid_t stored_type, hid_t dataspace, const std::string& action,
                 const ReadFunction& read_data) {
  const auto element_count = static_cast<std::size_t>(H5Sget_simple_extent_npoints(dataspace));
  const auto read_numbers = [&]<class V>(std::vector<V> values) {
    values.resize(element_count);
    if (element_count > 0) check_status(read_data(get_native_type<V>(), values.data()), action);
    return values;
  };
  const H5T_class_t type_class = H5Tget_class(stored_type);
  if (type_class == H5T_FLOAT) return read_numbers(std::vector<double>());
  if (type_class == H5T_INTEGER || type_class == H5T_ENUM) return read_numbers(std::vector<Index>());
  if (type_class != H5T_STRING)
    throw Error(std::format("cannot {}: the data type is neither numeric nor string", action));

  std::vector<std::string> strings;
  if (element_count == 0) return strings;
  if (H5Tis_variable_str(stored_type) > 0) {
    std::vector<char*> pointers(element_count);
    check_status(read_data(stored_type, pointers.data()), action);
    for (char* text : pointers) {
      strings.emplace_back(text != nullptr ? text : "");
      H5free_memory(text);
    }
  } else {
    const std::size_t string_size = H5Tget_size(stored_type);
    std::vector<char> characters(element_count * string_size);
    check_status(read_data(stored_type, characters.data()), action);
    for (std::size_t offset = 0; offset < characters.size(); offset += string_size)
      strings.emplace_back(&characters[offset], strnlen(&characters[offset], string_size));
  }
  return strings;
}

void write_attribute(hid_t object, const std::string& name, hid_t type,
                     const std::vector<Index>& attribute_shape, const void* data) {
  const std::string action = "write the attribute " + name;
  const Handle attribute(
      H5Acreate2(object, name.c_str(), type, create_dataspace(attribute_shape), H5P_DEFAULT, H5P_DEFAULT),
      action);
  if (data != nullptr) check_status(H5Awrite(attribute, type, data), action);
}

void write_items(hid_t location, const std::string& path, const List& list, const std::vector<Index>& shape) {
  const auto write_values = [&](hid_t type, const auto& values) {
    const Handle dataset = create_dataset(location, path, type, shape);
    if (values.empty()) return;
    const std::string action = "write " + get_object_path(dataset);
    check_status(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), action);
  };
  if (const auto* integers = std::get_if<std::vector<Index>>(&list))
    return write_values(get_native_type<Index>(), *integers);
  if (const auto* reals = std::get_if<std::vector<double>>(&list))
    return write_values(get_native_type<double>(), *reals);
  write_values(create_string_type(), get_c_strings(std::get<std::vector<std::string>>(list)));
}

}  // namespace

Handle::Handle(hid_t id, const std::string& action) : id_(id) {
  check_status(id < 0 ? -1 : 0, action);
}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close_handle() {
  check_status(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), "close the file");
}

void check_status(herr_t status, const std::string& action) {
  if (status < 0) throw Error(std::format("cannot {}: {}", action, get_last_error()));
}

Handle create_file(const std::filesystem::path& path) {
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, create_file_access_properties()),
          "create the file"};
}

Handle open_file(const std::filesystem::path& path) {
  std::error_code ignored_error;
  if (std::filesystem::is_fifo(path, ignored_error))
    throw Error("cannot open a pipe as HDF5");  // H5Fopen would block

  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, create_file_access_properties()), "open the file as HDF5"};
}

Handle open_file_for_writing(const parallel::Communicator& comm, const std::filesystem::path& path) {
  const Handle properties = create_file_access_properties();
  // A single process uses the default driver, which avoids the cost of loading MPI's I/O components.
  if (comm.get_size() > 1)
    check_status(H5Pset_fapl_mpio(properties, comm.get_handle(), MPI_INFO_NULL), "select the MPI-IO driver");
  return {H5Fopen(path.c_str(), H5F_ACC_RDWR, properties), "open the file on every process"};
}

bool has_object(hid_t location, const std::string& path) {
  return H5Oexists_by_name(location, path.c_str(), H5P_DEFAULT) > 0;
}

Handle open_object(hid_t location, const std::string& path) {
  return {H5Oopen(location, path.c_str(), H5P_DEFAULT), "open " + path};
}

bool is_group(hid_t object) {
  return H5Iget_type(object) == H5I_GROUP;
}

std::string get_object_path(hid_t object) {
  std::string name(std::max<ssize_t>(H5Iget_name(object, nullptr, 0), 0), '\0');
  H5Iget_name(object, name.data(), name.size() + 1);
  return name;
}

std::vector<std::string> list_objects(hid_t location) {
  std::vector<std::string> paths;
  const auto collect_name = [](hid_t, const char* name, const H5L_info_t* link, void* user_data) -> herr_t {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(user_data)->emplace_back(name);
    return 0;
  };
  check_status(H5Lvisit(location, H5_INDEX_NAME, H5_ITER_INC, collect_name, &paths),
               "list the file's contents");
  return paths;
}

std::vector<Index> get_shape(hid_t dataset) {
  const Handle dataspace(H5Dget_space(dataset), "read the shape of " + get_object_path(dataset));
  std::vector<hsize_t> dimensions(H5Sget_simple_extent_ndims(dataspace));
  H5Sget_simple_extent_dims(dataspace, dimensions.data(), nullptr);
  return {dimensions.begin(), dimensions.end()};
}

H5T_class_t get_type_class(hid_t dataset) {
  return H5Tget_class(Handle(H5Dget_type(dataset), "read the type of " + get_object_path(dataset)));
}

std::string get_type_name(hid_t dataset) {
  const Handle type(H5Dget_type(dataset), "read the type of " + get_object_path(dataset));
  const H5T_class_t type_class = H5Tget_class(type);
  if (type_class == H5T_ENUM) return "bool";
  const char kind = type_class == H5T_FLOAT ? 'f' : H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i';
  return NumberType{kind, static_cast<Index>(H5Tget_size(type))}.get_name();
}

hid_t get_native_type(DataType data_type) {
  switch (data_type) {
    case DataType::kFloat:
      return H5T_NATIVE_FLOAT;
    case DataType::kDouble:
      return H5T_NATIVE_DOUBLE;
    case DataType::kInt32:
      return H5T_NATIVE_INT32;
    case DataType::kInt64:
      break;
  }
  return H5T_NATIVE_INT64;
}

Handle create_dataset(hid_t location, const std::string& path, hid_t type,
                      const std::vector<Index>& dataset_shape) {
  const std::string action = "create " + path;
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE), action);
  check_status(H5Pset_obj_track_times(properties, false), action);
  if (H5Tis_variable_str(type) <= 0) {
    check_status(H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY), action);
    check_status(H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER), action);
  }
  return {H5Dcreate2(location, path.c_str(), type, create_dataspace(dataset_shape), create_link_properties(),
                     properties, H5P_DEFAULT),
          action};
}

void read_slab(hid_t dataset, int axis, Range range, hid_t type, void* data) {
  if (range.count == 0) return;
  const auto [memory_space, file_space] = select_hyperslab(dataset, {{axis, range}});
  const std::string action = "read " + get_object_path(dataset);
  check_status(H5Dread(dataset, type, memory_space, file_space, H5P_DEFAULT, data), action);
}

void read_rows(hid_t dataset, Range row_range, hid_t type, void* data) {
  read_slab(dataset, 0, row_range, type, data);
}

void write_rows(hid_t dataset, Range row_range, hid_t type, const void* data) {
  if (row_range.count == 0) return;
  const auto [memory_space, file_space] = select_hyperslab(dataset, {{0, row_range}});
  const std::string action = "write " + get_object_path(dataset);
  check_status(H5Dwrite(dataset, type, memory_space, file_space, H5P_DEFAULT, data), action);
}

void read_rectangle(hid_t dataset, Range row_range, Range column_range, hid_t type, void* data) {
  const auto [memory_space, file_space] = select_hyperslab(dataset, {{0, row_range}, {1, column_range}});
  check_status(H5Dread(dataset, type, memory_space, file_space, H5P_DEFAULT, data),
               "read " + get_object_path(dataset));
}

std::vector<std::string> list_fields(hid_t dataset) {
  std::vector<std::string> names;
  if (is_group(dataset) || get_type_class(dataset) != H5T_COMPOUND) return names;
  const Handle type(H5Dget_type(dataset), "read the type of " + get_object_path(dataset));
  for (int member_index = 0; member_index < H5Tget_nmembers(type); ++member_index) {
    char* name = H5Tget_member_name(type, member_index);
    names.emplace_back(name);
    H5free_memory(name);
  }
  return names;
}

List read_list(hid_t dataset, const std::string& field_name) {
  const std::string action = "read " + get_object_path(dataset);
  Handle stored_type(H5Dget_type(dataset), action);
  if (!field_name.empty())
    stored_type = {H5Tget_member_type(stored_type, H5Tget_member_index(stored_type, field_name.c_str())),
                   action};
  return read_values(stored_type, Handle(H5Dget_space(dataset), action), action, [&](hid_t type, void* data) {
    if (field_name.empty()) return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    const Handle compound_type(H5Tcreate(H5T_COMPOUND, H5Tget_size(type)), action);
    check_status(H5Tinsert(compound_type, field_name.c_str(), 0, type), action);
    return H5Dread(dataset, compound_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
  });
}

void write_list(hid_t location, const std::string& path, const List& list) {
  write_items(location, path, list, {count_items(list)});
}

void write_scalar(hid_t location, const std::string& path, const List& list) {
  write_items(location, path, list, {});
}

Handle create_bool_type() {
  Handle type(H5Tenum_create(H5T_NATIVE_INT8), "create the HDF5 bool type");
  for (const bool value : {false, true})
    check_status(H5Tenum_insert(type, value ? "TRUE" : "FALSE", &value), "create the HDF5 bool type");
  return type;
}

void remove_link(hid_t location, const std::string& path) {
  if (H5Lexists(location, path.c_str(), H5P_DEFAULT) > 0)
    check_status(H5Ldelete(location, path.c_str(), H5P_DEFAULT), "remove " + path);
}

void remove_attribute(hid_t object, const std::string& name) {
  if (H5Aexists(object, name.c_str()) > 0)
    check_status(H5Adelete(object, name.c_str()), "remove the attribute " + name);
}

List read_attribute_list(hid_t object, const std::string& name) {
  const std::string action = "read the attribute " + name;
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT), action);
  return read_values(Handle(H5Aget_type(attribute), action), Handle(H5Aget_space(attribute), action), action,
                     [&](hid_t memory_type, void* data) { return H5Aread(attribute, memory_type, data); });
}

Attributes read_attributes(hid_t object) {
  std::vector<std::string> names;
  const auto collect_name = [](hid_t, const char* name, const H5A_info_t*, void* user_data) -> herr_t {
    static_cast<std::vector<std::string>*>(user_data)->emplace_back(name);
    return 0;
  };
  check_status(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names),
               "list attributes");

  Attributes attributes;
  for (const std::string& name : names) {
    const std::string action = "read the attribute " + name;
    const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT), action);
    const Handle type(H5Aget_type(attribute), action);
    const H5T_class_t type_class = H5Tget_class(type);
    if (type_class != H5T_INTEGER && type_class != H5T_FLOAT && type_class != H5T_STRING) continue;
    const List list = read_attribute_list(object, name);
    if (count_items(list) == 1) {
      std::visit([&](const auto& items) { attributes[name] = items[0]; }, list);
    } else if (type_class == H5T_INTEGER) {
      attributes[name] = std::get<std::vector<Index>>(list);
    }
  }
  return attributes;
}

void write_attribute(hid_t object, const std::string& name, const std::vector<std::string>& strings) {
  write_attribute(object, name, create_string_type(), {std::ssize(strings)}, get_c_strings(strings).data());
}

void write_bool_attribute(hid_t object, const std::string& name, bool flag) {
  write_attribute(object, name, create_bool_type(), {}, &flag);
}

void write_attributes(hid_t location, const std::string& path, const Attributes& attributes) {
  const Handle object =
      has_object(location, path)
          ? open_object(location, path)
          : Handle(H5Gcreate2(location, path.c_str(), create_link_properties(), H5P_DEFAULT, H5P_DEFAULT),
                   "create " + path);
  for (const auto& [name, value] : attributes) {
    if (const auto* integer = std::get_if<Index>(&value)) {
      write_attribute(object, name, get_native_type<Index>(), {}, integer);
    } else if (const auto* real = std::get_if<double>(&value)) {
      write_attribute(object, name, get_native_type<double>(), {}, real);
    } else if (const auto* list = std::get_if<std::vector<Index>>(&value)) {
      write_attribute(object, name, get_native_type<Index>(), {std::ssize(*list)}, list->data());
    } else {
      const char* text = std::get<std::string>(value).c_str();
      write_attribute(object, name, create_string_type(), {}, &text);
    }
  }
}

}  // namespace ispnmf::io::h5
