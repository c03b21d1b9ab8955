#include "api/files/file_commands.hpp"

#include "api/presets.hpp"
#include "io/store/archive.hpp"
#include "io/store/integrity.hpp"
#include "report/command_line.hpp"
#include "workflow/input.hpp"

namespace ispnmf::api {

std::vector<Command> list_file_commands() {
  std::vector commands{make_report_command(), make_export_command(), make_convert_command(),
                       make_generate_command(), make_info_command()};
  for (Command& command : commands) command.uses_files = true;
  return commands;
}

std::vector<OptionGroup> list_input_option_groups() {
  std::vector<OptionGroup> groups = workflow::get_input_option_table().get_groups();
  groups.front().options.push_back(make_preset_option());
  return groups;
}

CommandResult summarize_matrix(const workflow::MatrixMetadata& metadata) {
  CommandResult result;
  result.data.attributes["/"] = {{"samples", metadata.sample_count},
                                 {"features", metadata.feature_count},
                                 {"samples_in", get_axis_name(metadata.sample_axis)},
                                 {"stored", metadata.entry_count},
                                 {"sparse", Index{metadata.is_sparse}},
                                 {"element", metadata.type_name},
                                 {"image_shape", metadata.image_shape}};
  if (!metadata.scene_shape.empty()) result.data.attributes["/"]["scene_shape"] = metadata.scene_shape;
  return result;
}

workflow::ResultHeader open_source_result(const CommandContext& context, const std::string& path) {
  io::verify_result_integrity(context.call.get_comm(), path);
  workflow::ResultHeader header = io::read_result_header(context.call.get_comm(), path);
  for (const std::string& source_path :
       {path, get_attribute<std::string>(header.options, "batch-key"),
        get_attribute<std::string>(header.root, "model_path"), report::get_labels_option(header.options)})
    context.call.protect_path(source_path);
  for (const std::filesystem::path& input_path : workflow::list_stored_input_paths(header.root))
    context.call.protect_path(input_path);
  return header;
}

}  // namespace ispnmf::api
