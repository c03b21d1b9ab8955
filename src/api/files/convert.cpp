#include <format>

#include "api/files/file_commands.hpp"
#include "io/export/native_writer.hpp"
#include "workflow/input.hpp"

namespace ispnmf::api {
namespace {

CommandResult run_convert_command(const CommandContext& context) {
  Call& call = context.call;
  const std::string& output_path = call.get_execution().output;
  const JobInput input = context.get_input();
  if (input.matrix == nullptr) call.protect_input(input.options);
  const io::OutputLock lock(call.get_comm(), output_path, call.get_protected_paths());
  lock.check_output_absent(call.get_execution().overwrite);

  const std::unique_ptr<workflow::DataSource> source = call.open_source(input);
  const workflow::MatrixMetadata metadata = io::convert_to_native(
      call.get_comm(), output_path, *source, workflow::start_reading(*source, call.get_events()));
  context.log_info(std::format("Wrote {}: {}", output_path, workflow::describe_matrix(metadata)));
  CommandResult result = summarize_matrix(metadata);
  result.output_path = output_path;
  return result;
}

}  // namespace

Command make_convert_command() {
  std::vector<OptionGroup> groups = list_input_option_groups();
  groups.insert(groups.begin(), make_output_group("DATA.h5", "the file to write"));
  return {
      {"convert", "write any input in the native layout", {{.name = "input", .is_repeated = true}}, groups},
      run_convert_command};
}

}  // namespace ispnmf::api
