// The exported functions that read inputs, and read and write results.

#include "api/command.hpp"
#include "ispnmf/files.hpp"
#include "models/fit_options.hpp"
#include "workflow/input.hpp"
#include "workflow/memory_source.hpp"

namespace ispnmf {
inline namespace exported {

InputMatrix read_matrix(ProcessGroup group, const std::filesystem::path& path, const Attributes& options) {
  api::Call call(group);
  parallel::check_same_bytes(call.get_comm(), "path", path.native());
  std::string option_list;
  for (const auto& [name, value] : options) option_list += name + "=" + format_value(value) + "\n";
  parallel::check_same_bytes(call.get_comm(), "options", option_list);
  const OptionTable<workflow::InputOptions>& table = workflow::get_input_option_table();
  workflow::InputOptions input_options;
  Attributes precision;
  call.get_comm().run_and_propagate_errors([&] {
    input_options = table.parse_options(options, {path});
    for (const auto& [name, value] : options) {
      if (name == "precision") {
        precision[name] = parse_option(api::make_precision_option(), value);
      } else if (name == "missing") {
        input_options.reads_missing_as_nan =
            models::get_fit_option_table().parse_options(options).missing != Missing::kNone;
      } else if (!std::ranges::contains(table.get_options(), name,
                                        [](const auto& option) { return option.spec.name; })) {
        throw OptionError(name, "is not an option of read_matrix");
      }
    }
  });
  const std::unique_ptr<workflow::DataSource> source = call.get_files().open_input(input_options);
  workflow::Annotations annotations = source->read_annotations();
  InputMatrix input = api::dispatch_precision(precision, [&]<class T> {
    matrix::ColumnBlock<T> local_block;
    source->read_local_block(local_block);
    return workflow::wrap_column_block(std::move(local_block));
  });
  input.sample_names = std::move(annotations.sample_names);
  input.feature_names = std::move(annotations.feature_names);
  input.labels = std::move(annotations.labels);
  input.batches = std::move(annotations.batches);
  return input;
}

ResultData load_result(ProcessGroup group, const std::filesystem::path& path) {
  api::Call call(group);
  parallel::check_same_bytes(call.get_comm(), "path", path.native());
  return call.get_files().read_result(path, [](const std::string& /*name*/) { return true; });
}

void save_result(ProcessGroup group, const ResultData& result, const std::filesystem::path& path,
                 bool overwrite) {
  api::Call call(group);
  call.configure_execution({.output = path, .overwrite = overwrite});
  call.get_files().write_result(path, result, overwrite);
}

}  // namespace exported
}  // namespace ispnmf
