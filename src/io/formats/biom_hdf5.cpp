#include "io/formats/hdf5_objects.hpp"

// BIOM 2: observations x samples, stored twice. sample/matrix is the copy that is ordered by sample.
namespace ispnmf::io {
namespace {

void annotate_biom(hid_t file, const std::string& /*matrix_path*/, Source& source) {
  source.sample_axis = Axis::kColumns;
  source.read_names = [file](Axis axis) {
    return read_hdf5_list(file, axis == Axis::kColumns ? "sample/ids" : "observation/ids");
  };
  source.read_labels = [file](const std::string& requested_name) {
    return requested_name.empty()
               ? List()
               : read_first_hdf5_list(file, {"sample/metadata/" + requested_name, requested_name});
  };
}

bool is_hdf5_biom(hid_t file) {
  return h5::has_object(file, "sample/ids") && h5::has_object(file, "observation/ids");
}

}  // namespace

const Dialect kBiomDialect{"BIOM", is_hdf5_biom, {"sample/matrix"}, true, annotate_biom};

}  // namespace ispnmf::io
