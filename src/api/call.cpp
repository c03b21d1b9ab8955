#include "api/call.hpp"

#include <format>

#include "backend/cuda_module.hpp"
#include "core/error_context.hpp"
#include "parallel/threads.hpp"
#include "workflow/memory_source.hpp"

namespace ispnmf::api {
namespace {

/// Returns the source that `open_source` opens, or null if it throws an InputError.
std::unique_ptr<workflow::DataSource> try_open_source(const workflow::SourceFactory& open_source) {
  try {
    return open_source();
  } catch (const InputError&) {
    return nullptr;
  }
}

/// Returns the sample axis that `header` stores, if its job read `input_path`.
std::optional<workflow::Axis> find_stored_sample_axis(const workflow::ResultHeader& header,
                                                      const std::filesystem::path& input_path) {
  if (!header.root.contains("input_path") ||
      header.root.at("input_path") !=
          Value(std::filesystem::absolute(input_path).lexically_normal().string()))
    return std::nullopt;
  for (const workflow::Axis axis : {workflow::Axis::kRows, workflow::Axis::kColumns}) {
    if (get_attribute<std::string>(header.options, "samples-in") == get_axis_name(axis)) return axis;
  }
  return std::nullopt;
}

}  // namespace

const OptionTable<ExecutionOptions>& get_execution_option_table() {
  using enum OptionType;
  constexpr OptionRole kRole = OptionRole::kExecution;
  static const auto table =
      OptionTable<ExecutionOptions>()
          .add_options("Output",
                       {bind_option(&ExecutionOptions::output, {.name = "output",
                                                                .type = kString,
                                                                .value_name = "OUT.h5",
                                                                .help = "the result file (required)",
                                                                .role = kRole,
                                                                .short_name = 'o',
                                                                .is_required = true})})
          .add_options(
              "Checkpoints",
              {bind_option(&ExecutionOptions::checkpoint_every,
                           {.name = "checkpoint-every",
                            .type = kDuration,
                            .value_name = "SECONDS",
                            .help = "time between checkpoints (default 600; 0: after every step)",
                            .role = kRole}),
               bind_option(&ExecutionOptions::time_limit,
                           {.name = "time-limit",
                            .type = kDuration,
                            .value_name = "SECONDS|HH:MM:SS",
                            .help = "checkpoint and exit with 75 before this much time has passed (default: "
                                    "the end of the Slurm job; 0: no limit)",
                            .role = kRole})})
          .add_options(
              "General",
              {bind_option(&ExecutionOptions::threads,
                           {.name = "threads",
                            .type = kInteger,
                            .value_name = "N",
                            .range = {1, 1024},
                            .help = "threads per process (default: OMP_NUM_THREADS, or an equal share of the "
                                    "cores it is bound to)",
                            .role = kRole}),
               bind_option(&ExecutionOptions::device,
                           {.name = "device",
                            .value_name = "cpu|gpu",
                            .help = "where to compute (default cpu); gpu requires a build with CUDA",
                            .role = kRole},
                           {{"cpu", DeviceKind::kCpu}, {"gpu", DeviceKind::kGpu}}),
               bind_option(&ExecutionOptions::overwrite, {.name = "overwrite",
                                                          .type = kFlag,
                                                          .help = "replace the file at the output path",
                                                          .role = kRole})});
  return table;
}

void Call::configure_execution(const ExecutionOptions& execution) {
  get_comm().run_and_propagate_errors([&] { get_execution_option_table().validate_options(execution); });
  parallel::check_same_bytes(get_comm(), "output", execution.output);
  parallel::check_same_value(get_comm(), "overwrite", execution.overwrite ? 1 : 0);
  parallel::check_same_value(get_comm(), "device", std::to_underlying(execution.device));
  execution_ = execution;
  if (execution.threads) parallel::set_thread_count(static_cast<int>(*execution.threads));
  if (execution.device == DeviceKind::kGpu) {
    const int node_rank = get_comm().split_by_node().get_rank();
    get_comm().run_and_propagate_errors(
        [&] { device_scope_.emplace(&backend::open_cuda_device(node_rank)); });
  }
}

FileBackend& Call::get_files() {
  if (!files_) files_ = make_file_backend(get_comm());
  return *files_;
}

void Call::protect_input(const workflow::InputOptions& options) {
  protected_paths_.append_range(get_files().list_input_files(options));
}

std::unique_ptr<workflow::DataSource> Call::open_model_dataset(const workflow::InputOptions& options,
                                                               const std::string& model_dataset) {
  if (model_dataset.empty() || !options.dataset.empty()) return get_files().open_input(options);
  auto default_source = try_open_source([&] { return get_files().open_input(options); });
  const workflow::MatrixMetadata metadata =
      default_source ? default_source->get_metadata() : workflow::MatrixMetadata();
  if (default_source && (metadata.dataset.empty() || metadata.dataset == model_dataset))
    return default_source;

  workflow::InputOptions model_options = options;
  model_options.dataset = model_dataset;
  if (auto source = try_open_source([&] { return get_files().open_input(model_options); })) return source;
  // In a format with layers, the default matrix may be in other units than the model's layer.
  if (model_dataset.find('/', 1) != std::string::npos &&
      (metadata.format == "AnnData" || metadata.format == "loom")) {
    throw InputError(
        std::format("{0} has no matrix {1}, on which the model was fitted; if its {2} is in the same "
                    "units, pass --dataset {2}",
                    options.path.string(), model_dataset, metadata.dataset));
  }
  return default_source ? std::move(default_source) : get_files().open_input(options);
}

std::unique_ptr<workflow::DataSource> Call::open_source(const JobInput& input,
                                                        const workflow::ResultHeader& previous_header) {
  if (input.matrix != nullptr) return workflow::make_memory_source(get_comm(), *input.matrix);
  workflow::InputOptions options = input.options;
  if (!options.joined_paths.empty()) {
    return get_files().join_inputs(options, [&](const workflow::InputOptions& single_options) {
      JobInput single_input = input;
      single_input.options = single_options;
      return open_source(single_input);
    });
  }
  if (options.feature_join) throw OptionError("join", "applies only with several inputs");
  const auto open_file = [&] {
    if (options.feature_type.empty() && !input.model_feature_type.empty()) {
      workflow::InputOptions model_options = options;
      model_options.feature_type = input.model_feature_type;
      if (auto source =
              try_open_source([&] { return open_model_dataset(model_options, input.model_dataset); }))
        return source;
    }
    return run_with_error_context<InputError>(
        input.error_context, [&] { return open_model_dataset(options, input.model_dataset); });
  };
  const std::optional<workflow::Axis> stored_axis = find_stored_sample_axis(previous_header, options.path);
  if (options.sample_axis || !stored_axis) return open_file();
  if (auto source = try_open_source(open_file); source && source->get_metadata().sample_axis == stored_axis)
    return source;

  options.sample_axis = stored_axis;
  std::unique_ptr<workflow::DataSource> source = open_file();
  get_events().handle_message(
      MessageLevel::kWarning,
      std::format(
          "reading {} with --samples-in {}, as the previous run of {} did; the default differs, so pass "
          "--samples-in or another output to start a new job",
          options.path.string(), get_axis_name(stored_axis.value()), execution_.output));
  return source;
}

}  // namespace ispnmf::api
