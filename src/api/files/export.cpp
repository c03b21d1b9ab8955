#include "io/export/export.hpp"

#include <format>

#include "api/files/file_commands.hpp"

namespace ispnmf::api {
namespace {

CommandResult run_export_command(const CommandContext& context) {
  Call& call = context.call;
  const std::string result_path = context.get_operand("result");
  const std::filesystem::path target_path = call.get_execution().output;
  const workflow::ResultHeader header = open_source_result(context, result_path);
  if (!header.shapes.contains("H") && !header.shapes.contains("clusters"))
    throw InputError(result_path + " contains no factors or clusters yet; run its job to the end");
  if (target_path.extension() == ".csv" || target_path.extension() == ".h5") {
    throw InputError(std::format("the target {} must end in .h5ad, or name a directory for CSV files",
                                 target_path.string()));
  }

  const std::string original_path = context.get_string("copy-of");
  if (context.options.contains("copy-of") && (original_path.empty() || target_path.extension() != ".h5ad"))
    throw OptionError("copy-of", "requires an AnnData file, and a target that ends in .h5ad");
  call.protect_path(original_path);

  const io::ExportPlan plan{result_path, target_path, call.get_protected_paths(),
                            call.get_execution().overwrite, original_path};
  std::vector<std::string> written_paths{target_path};
  if (!original_path.empty()) {
    io::export_annotated_copy(call.get_comm(), plan, call.get_events());
  } else {
    const auto export_result = target_path.extension() == ".h5ad" ? io::export_anndata : io::export_tables;
    const std::vector<std::filesystem::path> paths = export_result(call.get_comm(), plan);
    written_paths.assign(paths.begin(), paths.end());
  }
  if (get_attribute<std::string>(header.root, "kind") == "checkpoint") {
    call.get_events().handle_message(
        MessageLevel::kWarning,
        result_path + " is a checkpoint, so the exported values are of an unfinished job");
  }
  context.log_info("Wrote " + join_values(written_paths, ", "));
  CommandResult result;
  result.output_path = target_path;
  result.data.lists["files"] = written_paths;
  return result;
}

}  // namespace

Command make_export_command() {
  OptionGroup output_group = make_output_group("TARGET", "a file that ends in .h5ad, or else a directory");
  output_group.options.push_back(
      {.name = "copy-of",
       .type = OptionType::kString,
       .value_name = "FILE.h5ad",
       .help = "write a copy of this file with the clusters, embedding, loadings and options added"});
  return {{"export", "write a result as AnnData or as CSV files", {{"result"}}, {output_group}},
          run_export_command};
}

}  // namespace ispnmf::api
