#include <format>

#include "api/files/file_commands.hpp"
#include "io/store/checksum.hpp"
#include "io/store/result_reader.hpp"
#include "workflow/input.hpp"

namespace ispnmf::api {
namespace {

CommandResult inspect_result(Call& call, const std::filesystem::path& path,
                             const workflow::ResultHeader& header) {
  CommandResult result{io::read_result(call.get_comm(), path,
                                       [](const std::string& name) { return name.starts_with("sweep/"); })};
  result.data.attributes["/"]["intact"] = Index{io::has_valid_checksum(call.get_comm(), path)};
  result.data.attributes["datasets"].insert(header.shapes.begin(), header.shapes.end());
  return result;
}

CommandResult inspect_input(const CommandContext& context, JobInput input) {
  const parallel::Communicator& comm = context.call.get_comm();
  input.options.reads_missing_as_nan = true;  // missing values do not affect the shape
  const std::unique_ptr<workflow::DataSource> source = context.call.open_source(input);
  source->verify_shape();
  const workflow::MatrixMetadata& metadata = source->get_metadata();
  const workflow::Annotations annotations = workflow::read_annotations(*source, context.call.get_events());
  const std::vector<std::int32_t> classes = encode_labels(annotations.labels);
  const Index class_count = comm.reduce_max(classes.empty() ? 0 : std::ranges::max(classes) + 1);
  const bool has_sample_names = comm.reduce_any(count_items(annotations.sample_names) > 0);
  const bool has_feature_names = comm.reduce_any(count_items(annotations.feature_names) > 0);

  context.log_info(workflow::describe_input(*source));
  context.log_info(std::format("Format: {}. Labels: {}. Sample names: {}. Feature names: {}.",
                               metadata.format,
                               class_count > 0 ? std::format("{} classes", class_count) : "none",
                               has_sample_names ? "yes" : "none", has_feature_names ? "yes" : "none"));
  if (const std::string other_matrices = source->describe_other_matrices(); !other_matrices.empty())
    context.log_info(other_matrices + ".");

  CommandResult result = summarize_matrix(metadata);
  result.data.attributes["/"].insert({{"kind", "input"},
                                      {"format", metadata.format},
                                      {"dataset", metadata.dataset},
                                      {"classes", class_count},
                                      {"sample_names", Index{has_sample_names}},
                                      {"feature_names", Index{has_feature_names}}});
  return result;
}

CommandResult run_info_command(const CommandContext& context) {
  const JobInput input = context.get_input();
  if (input.matrix == nullptr && input.options.dataset.empty()) {
    const workflow::ResultHeader header = io::read_header(context.call.get_comm(), input.options.path);
    if (header.is_archive()) return inspect_result(context.call, input.options.path, header);
  }
  return inspect_input(context, input);
}

}  // namespace

Command make_info_command() {
  return {{"info", "describe an input, result or checkpoint", {{"input"}}, list_input_option_groups()},
          run_info_command};
}

}  // namespace ispnmf::api
