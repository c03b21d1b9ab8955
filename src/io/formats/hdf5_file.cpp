#include <format>

#include <algorithm>
#include <array>

#include "core/strings.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5_objects.hpp"
#include "io/loading/feature_types.hpp"
#include "io/loading/raw_counts.hpp"
#include "ispnmf/error.hpp"

// The reader of all HDF5 dialects, including the native layout. Each process opens the file independently and
// reads only its local samples.
namespace ispnmf::io {
namespace {

void annotate_native(hid_t file, const std::string& /*matrix_path*/, Source& source) {
  source.sample_axis = Axis::kRows;
  source.read_names = [file, row_count = source.row_count, column_count = source.column_count](Axis axis) {
    // If the samples are the columns, the two name lists are swapped.
    const bool is_row_axis = axis == Axis::kRows;
    List names = read_hdf5_list(file, is_row_axis ? "sample_names" : "feature_names");
    if (count_items(names) == (is_row_axis ? row_count : column_count) || row_count == column_count)
      return names;
    return read_hdf5_list(file, is_row_axis ? "feature_names" : "sample_names");
  };
  source.read_labels = [file](const std::string& requested_name) {
    return read_hdf5_list(file, requested_name.empty() ? "labels" : requested_name);
  };
  source.list_sample_columns = [file, sample_count = source.row_count] {
    std::vector<std::string> paths = h5::list_objects(file);
    std::erase_if(paths, [&](const std::string& path) {
      const h5::Handle object = h5::open_object(file, path);
      return H5Iget_type(object) != H5I_DATASET || h5::get_shape(object) != std::vector{sample_count};
    });
    return paths;
  };
}

/// Returns the HDF5 path of a MATLAB struct's field: "data/X" for "data.X".
std::string convert_field_path(std::string name) {
  std::ranges::replace(name, '.', '/');
  return name;
}

void annotate_matlab(hid_t file, const std::string& /*matrix_path*/, Source& source) {
  source.read_labels = [file](const std::string& requested_name) {
    return read_hdf5_list(file, requested_name.empty() ? find_default_labels(list_hdf5_matrices(file))
                                                       : convert_field_path(requested_name));
  };
  source.list_sample_columns = [file] { return list_vector_names(list_hdf5_matrices(file)); };
}

const Dialect kNativeDialect{"HDF5", [](hid_t) { return true; }, {"X"}, false, annotate_native};
const Dialect kMatlab73Dialect{"MATLAB", nullptr, {"fea", "X"}, false, annotate_matlab};
const std::array kDialects{&kMuDataDialect, &kAnnDataDialect, &kLoomDialect,
                           &kTenxDialect,   &kBiomDialect,    &kNativeDialect};

std::string find_hdf5_matrix(hid_t file, const Dialect& dialect, const std::string& requested_name) {
  for (const std::string& path :
       requested_name.empty() ? dialect.default_paths
                              : std::vector{requested_name, "layers/" + requested_name, requested_name + "/X",
                                            requested_name + ".X", "mod/" + requested_name + "/X",
                                            convert_field_path(requested_name)}) {
    // HDF5's name of the object is not used: for an external link, it is a path in the other file.
    if (is_hdf5_matrix(file, path)) {
      const std::string normal_path = (std::filesystem::path("/") / path / "").lexically_normal();
      return normal_path.substr(1, normal_path.size() - 2);
    }
  }
  const bool is_default_required = requested_name.empty() && dialect.is_default_path_required;
  return select_candidate(list_hdf5_matrices(file),
                          is_default_required ? dialect.default_paths[0] : requested_name, {});
}

/// Returns the paths of the main matrix of an AnnData, MuData or loom file, of its raw matrix and of its
/// layers, which all have the same cells.
std::vector<std::string> list_layer_paths(hid_t file, const Dialect& dialect) {
  const std::string& main_path = dialect.default_paths[0];
  const std::string prefix = main_path.substr(0, main_path.rfind('/') + 1);
  std::vector<std::string> paths;
  for (const MatrixCandidate& candidate : list_hdf5_matrices(file)) {
    const std::string path = to_lower_case(candidate.name);
    if (path == to_lower_case(main_path)) paths.insert(paths.begin(), candidate.name);
    if (path.starts_with(prefix + "layers/") || path == prefix + "raw/x" || path == prefix + "raw.x")
      paths.push_back(candidate.name);
  }
  return paths;
}

Source open_hdf5(const OpenRequest& request) {
  if (!open_stream(request.path)->supports_random_access())
    throw Error("a gzipped HDF5 file is not supported; decompress it with gunzip");
  const auto file = std::make_shared<h5::Handle>(h5::open_file(request.path));
  const auto matches_file = [&](const Dialect* candidate_dialect) {
    return candidate_dialect->matches_file(*file);
  };
  const Dialect& dialect = request.leading_bytes.starts_with("MATLAB")
                               ? kMatlab73Dialect
                               : **std::ranges::find_if(kDialects, matches_file);
  const auto open_matrix = [&](const std::string& path) {
    Source source = open_hdf5_matrix(*file, path);
    source.format = dialect.name;
    source.describe_alternatives = [file, path] {
      return format_candidates(list_hdf5_matrices(*file), path);
    };
    dialect.annotate_source(*file, path, source);
    return source;
  };
  const bool has_layers =
      &dialect == &kAnnDataDialect || &dialect == &kMuDataDialect || &dialect == &kLoomDialect;
  const std::vector<std::string> layer_paths = has_layers && request.options.should_find_raw_counts()
                                                   ? list_layer_paths(*file, dialect)
                                                   : std::vector<std::string>();
  Source source = layer_paths.empty() ? open_matrix(find_hdf5_matrix(*file, dialect, request.options.dataset))
                                      : open_raw_counts(layer_paths, open_matrix, request.scan_index);
  select_feature_type(source, format_list(source.read_feature_types()), request.options.feature_type);
  return source;
}

bool is_hdf5(const FileProbe& probe) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1A\n";
  const std::string extension = probe.path.extension();
  if (probe.leading_bytes.starts_with(kSignature) || extension == ".h5" || extension == ".hdf5" ||
      extension == ".h5ad" || extension == ".h5mu" || extension == ".loom")
    return true;
  if (probe.is_directory) return false;
  // The signature follows the user block, whose size is a power of two.
  const std::shared_ptr<Stream> stream = open_raw_stream(probe.path);
  for (Index offset = 512; offset < stream->get_size_bound(); offset *= 2) {
    if (stream->read_string(offset, kSignature.size()) == kSignature) return true;
  }
  return probe.leading_bytes.find(kSignature) == 512;  // gzipped
}

}  // namespace

const Format kHdf5Format{"HDF5", is_hdf5, open_hdf5};

}  // namespace ispnmf::io
