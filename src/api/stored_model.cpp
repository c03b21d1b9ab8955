#include "api/stored_model.hpp"

#include <format>

#include "api/basis_table.hpp"
#include "core/error_context.hpp"
#include "models/fit_options.hpp"
#include "models/serialization.hpp"
#include "workflow/input.hpp"

namespace ispnmf::api {
namespace {

/// Returns `basis`, a result of `read_basis_table`, as a plain NMF model in double precision without samples.
ResultData make_table_model(const parallel::Communicator& comm, const std::string& path, ResultData basis) {
  Factorization<double> model;
  load_array(basis, "W", model.w);
  model.w.transposeInPlace();
  if (model.w.minCoeff() < 0) {
    throw InputError(
        std::format("{} has the negative entry {:g}, but a table of components must be "
                    "non-negative; for a signed basis, use fit --model semi --init {} --fix-w all",
                    path, model.w.minCoeff(), path));
  }
  model.options.model = Model::kNmf;
  model.options.rank = model.w.cols();
  model.embedding.resize(model.options.rank, 0);
  model.scales.setOnes(model.options.rank);
  Attributes options = models::encode_fit_identity(model.options);
  std::erase_if(options, [](const auto& option) { return option.second == Value(""); });
  options["precision"] = workflow::get_precision_name<double>();

  ResultData result = models::encode_model(std::move(model));
  result.attributes["options"].merge(options);
  result.attributes["/"]["annotations_fingerprint"] = workflow::compute_fingerprint(
      comm, workflow::Annotations{basis.lists["component_names"], basis.lists["feature_names"], {}, {}});
  result.lists = std::move(basis.lists);
  return result;
}

/// Returns the request's operand `model` as a model if it is a table of components. Collective.
std::optional<ResultData> load_table_model(const CommandContext& context) {
  const std::string path = context.get_operand("model");
  FileBackend& files = context.call.get_files();
  if (!files.is_non_hdf5_file(path)) return std::nullopt;
  // If the second operand is a result, the operands are swapped, which `validate_model_kind` reports.
  if (context.request.input == nullptr &&
      files.read_header(context.get_operand("input")).shapes.contains("W"))
    return std::nullopt;
  std::optional<ResultData> basis =
      read_basis_table(context.call, path, "the model is a result, or a table with one column per component");
  if (!basis) return std::nullopt;
  return make_table_model(context.call.get_comm(), path, std::move(basis.value()));
}

}  // namespace

void validate_model_kind(const std::string& name, const Attributes& root) {
  if (!workflow::ResultHeader{root, {}, {}}.is_archive())
    throw InputError(name + " is missing, or is not a result of ispnmf; the model comes first");
  if (const auto command = get_attribute<std::string>(root, "command"); command != "fit" && command != "rank")
    throw InputError(
        std::format("{} was made by ispnmf {}, but a model is a result of fit or rank", name, command));
  if (get_attribute<std::string>(root, "kind") != "result")
    throw InputError(name + " is a checkpoint; run its job to the end");
}

template <class T>
Factorization<T> decode_model(const parallel::Communicator& comm, const ResultData& result,
                              const std::string& path) {
  Factorization<T> model;
  run_with_error_context<InputError>(
      path, [&] { comm.run_and_propagate_errors([&] { model = models::decode_model<T>(result); }); });
  return model;
}

StoredModel load_stored_model(const CommandContext& context, const std::string& list_name) {
  StoredModel stored_model;
  if (context.request.model != nullptr) {
    stored_model.result = *context.request.model;
    validate_model_kind("the model", stored_model.result.attributes["/"]);
  } else {
    const std::string& path = stored_model.metadata.path = context.get_operand("model");
    FileBackend& files = context.call.get_files();
    context.call.protect_path(path);
    // A table has no samples, so it cannot supply a list of them.
    if (std::optional<ResultData> table_model =
            list_name.empty() ? load_table_model(context) : std::nullopt) {
      stored_model.result = std::move(table_model.value());
    } else {
      validate_model_kind(path, files.read_header(path).root);
      stored_model.result = files.read_result(path, [&](const std::string& name) {
        return name == "feature_names" || name == "component_names" || name == list_name ||
               (models::get_model_array_distribution(name) && name != "H" && !name.starts_with("history/"));
      });
    }
  }
  stored_model.metadata.root = stored_model.result.attributes["/"];
  stored_model.metadata.options = stored_model.result.attributes["options"];
  const auto text_model = workflow::load_text_model(stored_model.result);
  if (context.call.get_comm().is_root()) {
    std::map<std::string, List>& lists = stored_model.result.lists;
    stored_model.metadata.annotations = {
        std::move(lists["sample_names"]), std::move(lists["feature_names"]), std::move(lists["labels"]), {}};
    stored_model.metadata.component_names = std::move(lists["component_names"]);
  }
  stored_model.metadata.annotations.text_model = text_model;
  return stored_model;
}

JobInput get_input_for_model(const CommandContext& context, const FitOptions& options,
                             const workflow::ModelMetadata& model) {
  const Attributes& stored_options = model.options;
  JobInput input = context.get_input();
  input.model_dataset = get_attribute<std::string>(stored_options, "dataset");
  input.model_feature_type = get_attribute<std::string>(stored_options, "feature-type");
  input.options.text_model = model.annotations.text_model;
  input.options.reads_missing_as_nan = options.missing != Missing::kNone;
  const bool has_raw_counts = get_attribute<std::string>(stored_options, "raw-counts") == "yes";
  if (has_raw_counts && input.model_dataset.empty() && !input.options.requires_raw_counts)
    input.options.requires_raw_counts = true;
  input.options.renames_repeated_features =
      has_raw_counts || workflow::list_stored_input_paths(model.root).size() > 1;
  if (model.root.contains("scene_shape")) {
    const Attributes cube_option{{"cube", get_attribute<std::string>(stored_options, "cube", "yes")}};
    input.model_cube_layout = workflow::get_input_option_table().parse_options(cube_option).cube_layout;
  }
  if (!context.options.contains("batch-key")) {
    input.options.batch_key = get_attribute<std::string>(stored_options, "batch-key");
    input.options.is_batch_key_optional = true;
  }
  return input;
}

template Factorization<float> decode_model(const parallel::Communicator&, const ResultData&,
                                           const std::string&);
template Factorization<double> decode_model(const parallel::Communicator&, const ResultData&,
                                            const std::string&);

}  // namespace ispnmf::api
