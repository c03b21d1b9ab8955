#include <format>

#include <algorithm>

#include "io/formats/hdf5_objects.hpp"
#include "ispnmf/format.hpp"

// .h5ad: cells x genes. The tables obs and var are groups of columns or, before version 0.7, compound data
// sets.
namespace ispnmf::io {
namespace {

List read_frame_column(hid_t file, const std::string& frame_path, const std::string& column_name) {
  if (!h5::has_object(file, frame_path)) return {};
  const h5::Handle table = h5::open_object(file, frame_path);
  if (h5::is_group(table)) return read_hdf5_list(table, column_name);
  if (!std::ranges::contains(h5::list_fields(table), column_name)) return {};
  List values = h5::read_list(table, column_name);
  const List categories = read_hdf5_list(file, "uns/" + column_name + "_categories");
  const auto* codes = std::get_if<std::vector<Index>>(&values);
  return codes != nullptr && count_items(categories) > 0 ? select_items(categories, *codes) : values;
}

List read_frame_index(hid_t file, const std::string& frame_path) {
  if (!h5::has_object(file, frame_path)) return {};
  const h5::Handle table = h5::open_object(file, frame_path);
  const std::vector<std::string> fields = h5::list_fields(table);
  return read_frame_column(file, frame_path,
                           get_attribute<std::string>(h5::read_attributes(table), "_index",
                                                      fields.empty() ? "_index" : fields[0]));
}

std::vector<std::string> list_obs_columns(hid_t file) {
  const h5::Handle table = h5::open_object(file, "obs");
  std::vector<std::string> names = h5::is_group(table) ? h5::list_objects(table) : h5::list_fields(table);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('_') || name.contains('/'); });
  return names;
}

void annotate_anndata(hid_t file, const std::string& matrix_path, Source& source) {
  std::string row_frame = "obs";
  std::string column_frame;
  if (matrix_path == "X" || matrix_path.starts_with("layers/")) column_frame = "var";
  if (matrix_path == "raw/X" || matrix_path == "raw.X") column_frame = matrix_path.substr(0, 4) + "var";
  if (column_frame.empty() && !matrix_path.starts_with("obs"))
    row_frame = matrix_path.starts_with("var") ? "var" : "";
  source.sample_axis = Axis::kRows;
  source.is_log_transformed = matrix_path == "X" && h5::has_object(file, "uns/log1p");
  source.read_names = [=](Axis axis) {
    if (axis == Axis::kColumns &&
        H5Aexists_by_name(file, matrix_path.c_str(), "column-order", H5P_DEFAULT) > 0)
      return h5::read_attribute_list(h5::open_object(file, matrix_path), "column-order");
    return read_frame_index(file, axis == Axis::kRows ? row_frame : column_frame);
  };
  source.read_feature_types = [=] { return read_frame_column(file, column_frame, "feature_types"); };
  source.list_sample_columns = [file] { return list_obs_columns(file); };
  source.describe_alternatives = [=, describe_matrices = source.describe_alternatives] {
    const std::vector<std::string> names = list_obs_columns(file);
    std::string description = describe_matrices();
    if (!names.empty())
      description += std::format("{}Its obs columns, for --labels, are {}", description.empty() ? "" : ". ",
                                 join_values(names, ", "));
    return description;
  };
  source.read_labels = [=](const std::string& requested_name) {
    if (requested_name.empty()) return List();
    List labels = read_frame_column(
        file, "obs", requested_name.starts_with("obs/") ? requested_name.substr(4) : requested_name);
    if (count_items(labels) == 0) labels = read_frame_column(file, column_frame, requested_name);
    return count_items(labels) > 0 ? labels : read_hdf5_list(file, requested_name);
  };
}

bool is_anndata(hid_t file) {
  return h5::has_object(file, "obs") && h5::has_object(file, "var");
}

/// A MuData file has an AnnData group for each modality, in mod/NAME.
void annotate_mudata(hid_t file, const std::string& matrix_path, Source& source) {
  const std::size_t separator_index = matrix_path.find('/', 4);
  if (!matrix_path.starts_with("mod/") || separator_index == std::string::npos)
    return annotate_anndata(file, matrix_path, source);
  const auto modality =
      std::make_shared<h5::Handle>(h5::open_object(file, matrix_path.substr(0, separator_index)));
  annotate_anndata(*modality, matrix_path.substr(separator_index + 1), source);
  source.read_labels = [file, modality, read_labels = source.read_labels](const std::string& requested_name) {
    List labels = read_labels(requested_name);
    // The shared obs table applies only if it lists the same cells in the same order.
    if (count_items(labels) > 0 || read_frame_index(file, "obs") != read_frame_index(*modality, "obs"))
      return labels;
    return read_frame_column(file, "obs", requested_name);
  };
  source.list_sample_columns = [file, modality] {
    std::vector<std::string> names = list_obs_columns(*modality);
    names.append_range(list_obs_columns(file));
    return names;
  };
}

bool is_mudata(hid_t file) {
  return is_anndata(file) && h5::has_object(file, "mod");
}

}  // namespace

const Dialect kMuDataDialect{"MuData", is_mudata, {"mod/rna/X"}, false, annotate_mudata};
const Dialect kAnnDataDialect{"AnnData", is_anndata, {"X"}, true, annotate_anndata};

}  // namespace ispnmf::io
