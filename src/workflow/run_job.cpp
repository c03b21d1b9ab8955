#include "workflow/run_job.hpp"

#include <format>

#include "kernels/kernels.hpp"
#include "parallel/threads.hpp"
#include "workflow/device_memory.hpp"
#include "workflow/input.hpp"
#include "workflow/job_observer.hpp"
#include "workflow/preflight.hpp"
#include "workflow/preprocess_input.hpp"

namespace ispnmf::workflow {
namespace {

/// Adds the input's path, shape, options, names and labels, unless `result` has them already.
void add_input_attributes(const JobContext& job, ResultData& result) {
  Attributes& root = result.attributes["/"];
  const InputOptions& input = job.input_options;
  store_input_paths(input, root);
  if (!job.metadata.scene_shape.empty()) root["scene_shape"] = job.metadata.scene_shape;
  root.insert({{"samples", job.metadata.sample_count}, {"features", job.metadata.feature_count}});
  root.emplace("image_shape", job.metadata.image_shape);
  if (get_attribute<std::vector<Index>>(root, "image_shape").empty()) root.erase("image_shape");

  Attributes& options = result.attributes["options"];
  // Joined inputs may differ in both defaults, and another file may have its raw counts in another data set.
  if (input.joined_paths.empty()) {
    options.emplace("samples-in", get_axis_name(job.metadata.sample_axis));
    if (!input.should_find_raw_counts()) options.emplace("dataset", job.metadata.dataset);
  }
  if (input.should_find_raw_counts() && !job.metadata.dataset.empty())
    root["counts_dataset"] = job.metadata.dataset;
  for (const auto& [name, value] : get_input_option_table().encode_options(input, OptionRole::kExecution)) {
    if (value != Value("")) options.emplace(name, value);
  }
  for (const auto& [name, list] : job.annotations.get_lists_by_name()) result.lists.try_emplace(name, *list);
  if (job.annotations.text_model && !root.contains("input_features"))  // a fit, not new samples
    save_text_model(*job.annotations.text_model, result);
}

void add_execution_attributes(const parallel::Communicator& comm, const ExecutionOptions& execution,
                              const PhaseTimer& timer, ResultData& result) {
  result.attributes["options"].insert({{"checkpoint-every", execution.checkpoint_every},
                                       {"time-limit", execution.time_limit},
                                       {"threads", Index{parallel::get_thread_count()}},
                                       {"simd", kernels::get_active_instruction_set()}});
  if (execution.device == DeviceKind::kGpu) result.attributes["options"]["device"] = "gpu";
  result.attributes["times"] = timer.get_phase_seconds();
  result.attributes["/"]["processes"] = Index{comm.get_size()};
}

void report_corrupt_checkpoints(const JobContext& job, const PreviousRun& previous_run) {
  const std::string fallback_message =
      previous_run.path.empty() ? "restarting from the beginning" : "using " + previous_run.path.string();
  for (const std::string& path : previous_run.corrupt_paths)
    job.log_warning(std::format("the checkpoint {} is damaged; {}", path, fallback_message));
}

void report_resumption(const JobContext& job, const PreviousRun& previous_run, const std::string& position) {
  const bool is_result = previous_run.kind == PreviousRun::Kind::kResult;
  job.log_info(std::format("{} from {}{}", is_result ? "Continuing" : "Resuming", previous_run.path.string(),
                           position.empty() ? "" : ", after " + position));
}

/// Checks the memory, then reads, validates and preprocesses the input. Closes `source`.
template <class T>
preprocess::PreprocessedData<T> load_input(const JobContext& job, Task<T>& task,
                                           std::unique_ptr<DataSource> source,
                                           std::string& input_fingerprint) {
  const models::BlockShape local_shape{.feature_count = job.metadata.feature_count,
                                       .local_sample_count = source->get_local_sample_count(),
                                       .stored_entry_count = source->get_local_entry_count(),
                                       .is_sparse = job.metadata.is_sparse,
                                       .bytes_per_value = sizeof(T),
                                       .total_sample_count = job.metadata.sample_count};
  const JobRequirements requirements = task.plan_job(job, local_shape);
  parallel::require_memory(job.comm, requirements.memory);
  require_device_memory(job.comm, requirements.memory, local_shape);
  matrix::ColumnBlock<T> local_block;
  source->read_local_block(local_block);
  if (requirements.preprocess == Preprocess::kLog1p) require_unlogged_input(job.comm, *source, local_block);
  input_fingerprint = validate_input(job.comm, *source, local_block, requirements.input_constraints);
  source.reset();
  return task.preprocess_input(job, std::move(local_block), input_fingerprint);
}

JobStatistics gather_job_statistics(const parallel::Communicator& comm, const ExecutionOptions& execution,
                                    const PhaseTimer& timer) {
  return {.phases = timer.gather_statistics(),
          .total_seconds = get_elapsed_seconds(execution),
          .mpi_seconds = comm.get_traffic().seconds,
          .peak_memory_bytes = comm.reduce_max(parallel::read_peak_memory()),
          .process_count = comm.get_size(),
          .thread_count = parallel::get_thread_count()};
}

}  // namespace

template <class T>
CommandResult run_job(const parallel::Communicator& comm, Task<T>& task, const SourceFactory& open_source,
                      ResultStore* store, const ExecutionOptions& execution, EventHandler& events) {
  PhaseTimer timer(comm, events);
  timer.start_phase("read");
  std::unique_ptr<DataSource> source = open_source();
  const JobContext job{
      comm, events, source->get_options(), source->get_metadata(), start_reading(*source, events), store};
  JobIdentity identity{task.get_command_name(), {}, {}, compute_fingerprint(comm, job.annotations)};
  const preprocess::PreprocessedData<T> data =
      load_input(job, task, std::move(source), identity.input_fingerprint);
  // Unlike names and labels, the batches affect the factors, so a checkpoint does not resume with others.
  if (comm.reduce_any(count_items(job.annotations.batches) > 0))
    identity.input_fingerprint += "-" + compute_fingerprint(comm, encode_labels(job.annotations.batches));
  identity.options = task.resolve_options(job, data);
  identity.options.merge(get_input_option_table().encode_options(job.input_options, OptionRole::kModel));

  const PreviousRun previous_run =
      store != nullptr ? store->find_previous_run(identity, {data.input_partition, data.retained_indices})
                       : PreviousRun();
  report_corrupt_checkpoints(job, previous_run);

  CommandResult result;
  if (previous_run.kind == PreviousRun::Kind::kResult &&
      !task.should_continue_iterating(job, previous_run.header)) {
    result = {store->read_result(), JobStatus::kAlreadyFinished};
  } else {
    run_preflight_checks(job, identity, sizeof(T), store);
    if (previous_run.kind != PreviousRun::Kind::kNone) {
      store->open_state(previous_run);
      report_resumption(job, previous_run, task.describe_position(previous_run.header.root));
    }
    JobObserver observer(comm, store, execution, events, timer, [&](const std::string& kind) {
      ResultData snapshot = task.collect_result(job, data);
      add_selection(job, data, snapshot);
      add_input_attributes(job, snapshot);
      add_execution_attributes(comm, execution, timer, snapshot);
      identity.add_to_result(kind, snapshot);
      return snapshot;
    });
    const std::unique_ptr<Task<T>, decltype([](Task<T>* task_pointer) { task_pointer->release_state(); })>
        guard(&task);
    result = observer.run_computation([&] { task.compute_result(job, data, observer); });
  }
  timer.end_phase();
  if (store != nullptr)
    result.output_path =
        result.status == JobStatus::kStopped ? store->get_checkpoint_path() : store->get_result_path();
  result.statistics = gather_job_statistics(comm, execution, timer);
  return result;
}

template CommandResult run_job(const parallel::Communicator&, Task<float>&, const SourceFactory&,
                               ResultStore*, const ExecutionOptions&, EventHandler&);
template CommandResult run_job(const parallel::Communicator&, Task<double>&, const SourceFactory&,
                               ResultStore*, const ExecutionOptions&, EventHandler&);

}  // namespace ispnmf::workflow
