#include "io/export/anndata_elements.hpp"
#include "io/export/export.hpp"
#include "io/store/atomic_write.hpp"
#include "io/store/output_lock.hpp"
#include "io/store/stored_result.hpp"

namespace ispnmf::io {
namespace {

/// The data set name of each result matrix, and its path in the AnnData file.
constexpr std::array<std::pair<const char*, const char*>, 4> kExportedMatrices{
    {{"H", "obsm/H"},
     {"embedding", "obsm/embedding"},
     {"W", "varm/W"},
     {"model/batch_basis", "varm/batch_basis"}}};

void write_frame(hid_t file, const std::string& path, const std::vector<std::string>& index,
                 const std::vector<std::string>& columns) {
  set_encoding(file, path, "dataframe");
  h5::write_attributes(file, path, {{"_index", "_index"}});
  h5::write_attribute(h5::open_object(file, path), "column-order", columns);
  write_array(file, path + "/_index", index);
}

void create_anndata_layout(hid_t file, const StoredResult& result) {
  set_encoding(file, "/", "anndata", "0.1.0");
  h5::write_attributes(file, "/", {{kExportMarker, "ispnmf " ISPNMF_VERSION}});
  for (const char* group : {"obsm", "varm", "obsp", "varp", "layers", "uns"})
    set_encoding(file, group, "dict", "0.1.0");

  std::vector<std::string> columns;
  for (const auto& [name, column] : StoredResult::kSampleColumns) {
    if (!result.has_object(name)) continue;
    write_sample_column(file, "obs/" + columns.emplace_back(column), name, result.read_list(name));
  }
  write_frame(file, "obs", result.read_sample_names(), columns);
  write_frame(file, "var", result.read_feature_names(), {});
  if (result.has_object("component_names"))
    write_array(file, "uns/component_names", result.read_list("component_names"));
  for (const auto& [name, path] : kExportedMatrices) {
    if (!result.has_object(name)) continue;
    const h5::Handle matrix = result.open_object(name);
    h5::create_dataset(file, path, h5::Handle(H5Dget_type(matrix), "read the data set's type"),
                       h5::get_shape(matrix));
    set_encoding(file, path, "array");
  }
}

}  // namespace

std::vector<std::filesystem::path> export_anndata(const parallel::Communicator& comm,
                                                  const ExportPlan& plan) {
  const OutputLock output_lock(comm, plan.target_path, plan.input_paths);
  check_replaceable_export(comm, plan, output_lock, kExportMarker);
  const auto write_local_rows = [&](RowWriter& writer) {
    const StoredResult result(plan.result_path);
    for (const auto& [name, path] : kExportedMatrices) {
      if (!result.has_object(name)) continue;
      result.for_each_row_block(name,
                                Range{0, h5::get_shape(result.open_object(name))[0]}.get_partition(
                                    comm.get_rank(), comm.get_size()),
                                [&](Range row_range, const std::vector<double>& values) {
                                  writer.write_rows(path, row_range, h5::get_native_type<double>(),
                                                    values.data());
                                });
    }
  };
  write_hdf5_atomically(comm, plan.target_path,
                        {[&](hid_t file) { create_anndata_layout(file, StoredResult(plan.result_path)); },
                         write_local_rows, /*has_checksum=*/true});
  return {plan.target_path};
}

}  // namespace ispnmf::io
