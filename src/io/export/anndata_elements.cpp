#include "io/export/anndata_elements.hpp"

#include <format>

#include "io/loading/utf8_list.hpp"
#include "io/store/checksum.hpp"

namespace ispnmf::io {
namespace {

/// Writes `list` as a categorical. The categories are strings, as scanpy requires, in the sort order of the
/// original values. An unknown value has the code -1.
void write_categorical(hid_t file, const std::string& path, const List& list, bool is_negative_unknown) {
  const std::vector<std::string> strings = format_list(list);
  std::vector<std::string> categories;
  std::vector<Index> codes(strings.size(), -1);
  const auto encode_categories = [&]<class Item>(const std::vector<Item>& items) {
    std::map<Item, std::vector<Index>> indices_by_category;
    for (Index index = 0; index < std::ssize(items); ++index) {
      if (!strings[index].empty() && !(is_negative_unknown && strings[index][0] == '-'))
        indices_by_category[items[index]].push_back(index);
    }
    for (const auto& [item, indices] : indices_by_category) {
      for (const Index index : indices) codes[index] = std::ssize(categories);
      categories.push_back(strings[indices[0]]);
    }
  };
  std::visit(encode_categories, list);
  set_encoding(file, path, "categorical");
  h5::write_bool_attribute(h5::open_object(file, path), "ordered", false);
  write_array(file, path + "/categories", categories);
  write_array(file, path + "/codes", codes);
}

}  // namespace

void set_encoding(hid_t file, const std::string& path, const std::string& type, const char* version) {
  h5::write_attributes(file, path, {{"encoding-type", type}, {"encoding-version", version}});
}

void write_array(hid_t file, const std::string& path, const List& list) {
  validate_utf8_list(list, path);
  h5::write_list(file, path, list);
  set_encoding(file, path, std::holds_alternative<std::vector<std::string>>(list) ? "string-array" : "array");
}

void write_bool_array(hid_t file, const std::string& path, const List& flags) {
  std::vector<std::int8_t> bytes;
  bytes.reserve(count_items(flags));
  for (const std::string& flag : format_list(flags)) bytes.push_back(flag == "0" ? 0 : 1);
  const h5::Handle type = h5::create_bool_type();
  h5::write_rows(h5::create_dataset(file, path, type, {std::ssize(bytes)}), {0, std::ssize(bytes)}, type,
                 bytes.data());
  set_encoding(file, path, "array");
}

void write_sample_column(hid_t file, const std::string& path, std::string_view dataset_name,
                         const List& list) {
  if (dataset_name == "outlier_score") return write_array(file, path, list);
  if (dataset_name == "model/filtered") return write_bool_array(file, path, list);
  write_categorical(file, path, list, dataset_name == "clusters");
}

void check_replaceable_export(const parallel::Communicator& comm, const ExportPlan& plan,
                              const OutputLock& output_lock, const char* marker) {
  if (!output_lock.has_existing_output()) return;
  bool has_marker = false;
  if (has_valid_checksum(comm, plan.target_path))
    comm.run_on_root(
        [&] { has_marker = h5::read_attributes(h5::open_file(plan.target_path)).contains(marker); });
  if (!comm.reduce_any(has_marker)) {
    throw InputError(
        std::format("{} was not written by ispnmf export {} --copy-of, or was changed since, and is never "
                    "replaced; choose another output with -o",
                    plan.target_path.string(), plan.original_path.empty() ? "without" : "with"));
  }
  output_lock.check_output_absent(plan.can_overwrite);
}

}  // namespace ispnmf::io
