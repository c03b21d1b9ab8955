#include "io/store/result_reader.hpp"

#include <format>

#include "core/buffer.hpp"
#include "core/error_context.hpp"
#include "io/hdf5/hdf5_array_reader.hpp"
#include "io/store/stored_result.hpp"
#include "workflow/result_layout.hpp"

namespace ispnmf::io {
namespace {

DataType get_dataset_type(hid_t dataset) {
  const std::string type_name = h5::get_type_name(dataset);
  if (type_name == "float32") return DataType::kFloat;
  if (type_name == "int32") return DataType::kInt32;
  return type_name == "int64" ? DataType::kInt64 : DataType::kDouble;
}

/// Reads the rows `row_range` of a vector or matrix.
NumericArray read_array_rows(hid_t dataset, Range row_range, DataType data_type, Distribution distribution) {
  const std::vector<Index> shape = h5::get_shape(dataset);
  NumericArray array{distribution, data_type, static_cast<int>(shape.size()), row_range.count,
                     shape.size() == 2 ? shape[1] : 1};
  const auto bytes = std::make_shared<Buffer<char>>(get_byte_count(array));
  h5::read_rows(dataset, row_range, h5::get_native_type(data_type), bytes->data());
  array.data = bytes->data();
  array.owner = bytes;
  return array;
}

List read_result_list(const StoredResult& file, const std::string& name) {
  if (name == "classes" || name == "component_names" || name.starts_with("model/"))
    return file.read_list(name);
  return file.read_list(name, name == "feature_names" ? file.get_feature_count() : file.get_sample_count());
}

}  // namespace

ResultData read_result(const parallel::Communicator& comm, const std::filesystem::path& path,
                       const std::function<bool(const std::string&)>& is_selected,
                       const std::optional<parallel::Partition>& sample_partition) {
  const workflow::ResultHeader header = read_result_header(comm, path);
  ResultData result{.attributes = {{"/", header.root}, {"options", header.options}}};
  const auto read_datasets = [&] {
    const StoredResult file(path);
    const Range local_range =
        sample_partition
            .value_or(parallel::Partition::make_even_partition(file.get_sample_count(), comm.get_size()))
            .get_block(comm.get_rank());
    for (const std::string& name : h5::list_objects(file.open_object("/"))) {
      const bool is_group = !header.shapes.contains(name);
      if (is_group && !(name + "/").starts_with(kStatePrefix))
        result.attributes[name] = file.read_attributes(name);
    }
    for (const auto& [name, shape] : header.shapes) {
      if (name.starts_with(kStatePrefix) || !is_selected(name)) continue;
      const h5::Handle dataset = file.open_object(name);
      if (std::ranges::contains(workflow::kListNames, name) ||
          (name.starts_with("model/") && h5::get_type_class(dataset) == H5T_STRING)) {
        if (comm.is_root()) result.lists[name] = read_result_list(file, name);
        continue;
      }
      if (!is_numeric_dataset(dataset) || shape.empty() || shape.size() > 2) continue;  // added by the user
      const Distribution distribution = workflow::get_array_distribution(name);
      const bool is_replicated = distribution == Distribution::kReplicated;
      if (!is_replicated && shape[0] != file.get_sample_count())
        throw Error(std::format("/{} has {} rows, expected {} (one per sample)", name, shape[0],
                                file.get_sample_count()));
      result.arrays[name] = read_array_rows(dataset, is_replicated ? Range{0, shape[0]} : local_range,
                                            get_dataset_type(dataset), distribution);
    }
  };
  run_with_error_context<InputError>(path.string(), [&] { comm.run_and_propagate_errors(read_datasets); });
  return result;
}

ResultData read_initial_factors(const parallel::Communicator& comm, const std::filesystem::path& path,
                                Index rank, const parallel::Partition& sample_partition, DataType data_type) {
  ResultData factors;
  const auto read_factors = [&] {
    const StoredResult file(path);
    if (!file.has_object("W")) throw Error("it has no data set W");
    const std::vector<Index> shape = h5::get_shape(file.open_object("W"));
    if (shape.size() != 2 || shape[0] < 1 || shape[1] < 1 || shape[1] > rank)
      throw Error(std::format("its W is {}, but the rank (-r) is {}", join_values(shape, " x "), rank));
    factors.arrays["W"] =
        read_array_rows(file.open_object("W"), {0, shape[0]}, data_type, Distribution::kReplicated);
    if (comm.is_root()) factors.lists["feature_names"] = file.read_list("feature_names", shape[0]);
    if (comm.is_root()) factors.lists["component_names"] = file.read_list("component_names", shape[1]);
    if (!file.has_object("H") ||
        h5::get_shape(file.open_object("H")) != std::vector{sample_partition.get_total_count(), shape[1]})
      return;
    if (comm.is_root())
      factors.lists["sample_names"] = file.read_list("sample_names", sample_partition.get_total_count());
    factors.arrays["H"] = read_array_rows(file.open_object("H"), sample_partition.get_block(comm.get_rank()),
                                          data_type, Distribution::kPartitionedBySample);
  };
  run_with_error_context<InputError>("--init takes nndsvd, random or a result; " + path.string(),
                                     [&] { comm.run_and_propagate_errors(read_factors); });
  return factors;
}

}  // namespace ispnmf::io
