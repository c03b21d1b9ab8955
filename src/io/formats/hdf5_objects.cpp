#include "io/formats/hdf5_objects.hpp"

#include <format>

#include <algorithm>
#include <ranges>

#include "io/formats/matlab5.hpp"
#include "io/hdf5/hdf5_array_reader.hpp"
#include "io/loading/cube.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

struct MatrixLayout {
  Index row_count;
  Index column_count;
  bool is_column_major;
};

std::vector<Index> read_integers(hid_t dataset) {
  List list = h5::read_list(dataset);
  if (auto* integers = std::get_if<std::vector<Index>>(&list)) return std::move(*integers);
  throw Error(h5::get_object_path(dataset) + " must have an integer type");
}

std::string get_matlab_class(hid_t object) {
  return get_attribute<std::string>(h5::read_attributes(object), "MATLAB_class", "");
}

/// Returns the rows of a MATLAB character matrix. An empty matrix stores its dimensions instead.
std::vector<std::string> read_matlab_rows(hid_t dataset) {
  const std::vector<Index> shape = h5::get_shape(dataset);
  if (H5Aexists(dataset, "MATLAB_empty") > 0 || shape.size() != 2) return {};
  const std::vector<Index> code_units = read_integers(dataset);
  return split_character_matrix({code_units.begin(), code_units.end()}, shape[1]);
}

/// Reads a MATLAB cell array of `cell_count` strings, each of which is an object reference.
List read_matlab_cells(hid_t dataset, Index cell_count) {
  const std::string action = "read the cell array " + h5::get_object_path(dataset);
  std::vector<hobj_ref_t> references(cell_count);
  h5::check_status(H5Dread(dataset, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, references.data()),
                   action);
  std::vector<std::string> strings;
  strings.reserve(references.size());
  for (const hobj_ref_t& reference : references) {
    const h5::Handle cell(H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &reference), action);
    if (get_matlab_class(cell) != "char" && H5Aexists(cell, "MATLAB_empty") <= 0)
      throw Error(h5::get_object_path(dataset) + " is not a cell array of strings");
    strings.push_back(join_values(read_matlab_rows(cell), " "));
  }
  return strings;
}

std::optional<MatrixLayout> read_sparse_layout(hid_t group) {
  if (!h5::has_object(group, "indptr") && !h5::has_object(group, "indices") && !h5::has_object(group, "jc"))
    return {};
  const Attributes attributes = h5::read_attributes(group);
  if (attributes.contains("MATLAB_sparse")) {
    const Index offset_count = compute_checked_product(h5::get_shape(h5::open_object(group, "jc")));
    return {{get_attribute<Index>(attributes, "MATLAB_sparse", 0), offset_count - 1, true}};
  }
  auto shape =
      get_attribute(attributes, "shape", get_attribute<std::vector<Index>>(attributes, "h5sparse_shape", {}));
  auto encoding = get_attribute(attributes, "encoding-type",
                                get_attribute<std::string>(attributes, "h5sparse_format", ""));
  if (h5::has_object(group, "shape") &&
      h5::get_shape(h5::open_object(group, "shape")) == std::vector<Index>{2}) {  // 10x
    shape = read_integers(h5::open_object(group, "shape"));
    if (encoding.empty() && h5::has_object(group, "barcodes")) encoding = "csc";
  }
  if (const std::string path = h5::get_object_path(group);
      shape.empty() && (path == "/sample/matrix" || path == "/observation/matrix")) {  // BIOM
    shape = get_attribute(h5::read_attributes(h5::open_object(group, "/")), "shape", shape);
    encoding = path == "/sample/matrix" ? "csc" : "csr";
  }
  if (shape.size() != 2) return {};
  if (!encoding.starts_with("csr") && !encoding.starts_with("csc"))
    throw Error(h5::get_object_path(group) +
                " requires the attribute encoding-type, either csr_matrix or csc_matrix");
  return {{shape[0], shape[1], encoding.starts_with("csc")}};
}

/// Returns whether `object` is a pandas data frame in AnnData's obsm or varm.
bool is_matrix_frame(hid_t object) {
  const std::string path = h5::get_object_path(object);
  return h5::is_group(object) && (path.contains("/obsm/") || path.contains("/varm/")) &&
         H5Aexists(object, "column-order") > 0;
}

/// Returns a reader of the transpose of the data frame `group`: one row per column of the frame.
DenseArrayReader open_frame_columns(hid_t group) {
  std::vector<DenseArrayReader> columns;
  for (const std::string& name : format_list(h5::read_attribute_list(group, "column-order"))) {
    columns.push_back(open_hdf5_array(group, name));
    if (columns.back().column_count != 1 || columns.back().row_count != columns[0].row_count ||
        H5Aexists_by_name(group, name.c_str(), "categories", H5P_DEFAULT) > 0)
      throw Error(
          std::format("{} is not a numeric column of {} values", columns.back().name, columns[0].row_count));
  }
  return {.name = h5::get_object_path(group),
          .row_count = std::ssize(columns),
          .column_count = columns.empty() ? 0 : columns[0].row_count,
          .read_rectangle = [columns](Range row_range, Range column_range, OutputPointer output) {
            for (Index row = 0; row < row_range.count; ++row)
              columns[row_range.first + row].read_rows(column_range,
                                                       advance_pointer(output, row * column_range.count));
          }};
}

std::optional<MatrixLayout> read_matrix_layout(hid_t object) {
  if (is_matrix_frame(object)) {
    const DenseArrayReader columns = open_frame_columns(object);
    return {{columns.column_count, columns.row_count, true}};
  }
  if (h5::is_group(object)) return read_sparse_layout(object);
  if (H5Iget_type(object) != H5I_DATASET ||
      (!is_numeric_dataset(object) && h5::list_fields(object).size() != 2))
    return {};
  const std::vector<Index> shape = h5::get_shape(object);
  if (shape.size() != 2) return {};
  const std::string matlab_class = get_matlab_class(object);
  if (matlab_class == "char") return {};
  if (matlab_class.empty()) return {{shape[0], shape[1], false}};
  return {{shape[1], shape[0], true}};
}

/// Reads the categories of `codes`, which AnnData 0.7 stores as an object reference in an attribute.
List read_referenced_categories(hid_t codes) {
  const std::string action = "read the categories of " + h5::get_object_path(codes);
  const h5::Handle attribute(H5Aopen(codes, "categories", H5P_DEFAULT), action);
  hobj_ref_t reference = 0;
  const bool is_single_reference = H5Aget_storage_size(attribute) == sizeof(reference);
  h5::check_status(is_single_reference ? H5Aread(attribute, H5T_STD_REF_OBJ, &reference) : -1, action);
  return h5::read_list(h5::Handle(H5Rdereference2(codes, H5P_DEFAULT, H5R_OBJECT, &reference), action));
}

List read_group_list(hid_t group) {
  if (h5::has_object(group, "codes"))
    return select_items(read_hdf5_list(group, "categories"), read_integers(h5::open_object(group, "codes")));
  if (!h5::has_object(group, "values") || !h5::has_object(group, "mask")) return {};
  std::vector<Index> value_indices = read_integers(h5::open_object(group, "mask"));
  for (auto [index, mask_entry] : std::views::enumerate(value_indices))
    mask_entry = mask_entry != 0 ? -1 : index;
  return select_items(h5::read_list(h5::open_object(group, "values")), value_indices);
}

}  // namespace

bool is_hdf5_matrix(hid_t file, const std::string& path) {
  if (h5::has_object(file, path)) return read_matrix_layout(h5::open_object(file, path)).has_value();
  if (H5Lexists(file, path.c_str(), H5P_DEFAULT) > 0)
    throw Error(path + " is a link to a file or object that is missing or unreadable");
  return false;
}

std::vector<MatrixCandidate> list_hdf5_matrices(hid_t file) {
  std::vector<MatrixCandidate> candidates;
  std::optional<Error> first_error;
  for (const std::string& path : h5::list_objects(file)) {
    // Skip MATLAB's internal objects and the member arrays of a sparse matrix.
    if (path.starts_with('#') || (!candidates.empty() && path.starts_with(candidates.back().name + "/")))
      continue;
    try {
      if (const auto layout = read_matrix_layout(h5::open_object(file, path)))
        candidates.push_back({path, layout->row_count, layout->column_count});
    } catch (const Error& error) {
      if (!first_error) first_error = error;  // rethrown only if there is no valid candidate
    }
  }
  if (candidates.empty() && first_error) throw Error(*first_error);
  return candidates;
}

Source open_hdf5_matrix(hid_t file, const std::string& path) {
  const h5::Handle object = h5::open_object(file, path);
  const auto [row_count, column_count, is_column_major] = read_matrix_layout(object).value();
  const bool is_matlab_sparse = h5::is_group(object) && h5::has_object(object, "jc");
  const auto open_member_array = [&](const char* name) {
    if (h5::has_object(object, name)) return open_hdf5_array(object, name);
    if (!is_matlab_sparse) throw Error(std::format("the sparse matrix /{} has no data set {}", path, name));
    return DenseArrayReader();  // MATLAB stores only jc for an all-zero matrix
  };
  const bool is_frame = is_matrix_frame(object);
  Source source = h5::is_group(object) && !is_frame
                      ? make_compressed_source({open_member_array(is_matlab_sparse ? "jc" : "indptr"),
                                                open_member_array(is_matlab_sparse ? "ir" : "indices"),
                                                open_member_array("data")},
                                               row_count, column_count, is_column_major)
                      : make_dense_source(is_frame ? open_frame_columns(object) : open_hdf5_array(file, path),
                                          is_column_major);
  source.dataset = "/" + path;
  source.image_shape = get_attribute<std::vector<Index>>(h5::read_attributes(object), "image_shape", {});
  source.scene_shape = get_attribute<std::vector<Index>>(h5::read_attributes(object), "scene_shape", {});
  return source;
}

std::vector<std::string> list_hdf5_cubes(hid_t file) {
  std::vector<std::string> paths = h5::list_objects(file);
  std::erase_if(paths, [&](const std::string& path) {
    const h5::Handle object = h5::open_object(file, path);
    return path.starts_with('#') || !is_numeric_dataset(object) || h5::get_shape(object).size() != 3;
  });
  return paths;
}

Source open_hdf5_cube(hid_t file, const std::string& path, workflow::CubeLayout layout) {
  const auto dataset = std::make_shared<h5::Handle>(h5::open_object(file, path));
  const auto read_slab = [dataset](int axis, Range range, OutputPointer target) {
    visit_floating_point(target, [&]<class T>(T* output) {
      h5::read_slab(*dataset, axis, range, h5::get_native_type<T>(), output);
    });
  };
  Source source{.dataset = "/" + path, .element_type = h5::get_type_name(*dataset)};
  set_cube_storage(source, {h5::get_shape(*dataset), !get_matlab_class(*dataset).empty(), read_slab}, layout);
  return source;
}

List read_hdf5_list(hid_t file, const std::string& path) {
  if (path.empty() || !h5::has_object(file, path)) return {};
  const h5::Handle object = h5::open_object(file, path);
  if (h5::is_group(object)) return read_group_list(object);
  const std::vector<Index> shape = h5::get_shape(object);
  const Index element_count = compute_checked_product(shape);
  const std::string matlab_class = get_matlab_class(object);
  if (matlab_class == "char") return read_matlab_rows(object);
  if (shape.empty() || element_count != std::ranges::max(shape) || element_count > kMaxAxisLength ||
      !h5::list_fields(object).empty())
    return {};
  if (matlab_class == "cell") return read_matlab_cells(object, element_count);
  if (H5Aexists(object, "categories") > 0)
    return select_items(read_referenced_categories(object), read_integers(object));
  List list = h5::read_list(object);
  if (auto* reals = std::get_if<std::vector<double>>(&list)) return narrow_to_integers(std::move(*reals));
  return list;
}

List read_first_hdf5_list(hid_t file, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (List list = read_hdf5_list(file, path); count_items(list) > 0) return list;
  }
  return {};
}

}  // namespace ispnmf::io
