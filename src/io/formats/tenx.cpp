#include "io/formats/hdf5_objects.hpp"

// Cell Ranger's .h5: features x barcodes, in the group "matrix" or, in version 2, in a group for each genome.
namespace ispnmf::io {
namespace {

void annotate_tenx(hid_t file, const std::string& matrix_path, Source& source) {
  source.sample_axis = Axis::kColumns;
  source.read_names = [=](Axis axis) {
    if (axis == Axis::kColumns) return read_hdf5_list(file, matrix_path + "/barcodes");
    return read_first_hdf5_list(file, {matrix_path + "/features/name", matrix_path + "/gene_names"});
  };
  source.read_feature_types = [=] { return read_hdf5_list(file, matrix_path + "/features/feature_type"); };
  source.read_labels = [file](const std::string& requested_name) {
    return read_hdf5_list(file, requested_name);
  };
}

bool is_tenx(hid_t file) {
  const auto has_barcodes = [](hid_t root, const char* name, const H5L_info_t*, void*) -> herr_t {
    const std::string group = name;
    return h5::has_object(root, group + "/barcodes") && h5::has_object(root, group + "/indptr") ? 1 : 0;
  };
  return !h5::has_object(file, "X") &&
         H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, has_barcodes, nullptr) > 0;
}

}  // namespace

const Dialect kTenxDialect{"10x", is_tenx, {"matrix"}, false, annotate_tenx};

}  // namespace ispnmf::io
