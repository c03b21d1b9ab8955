#include <format>

#include "kernels/kernels.hpp"
#include "models/fit.hpp"
#include "models/fit_options.hpp"
#include "models/serialization.hpp"
#include "parallel/threads.hpp"
#include "workflow/preprocess_input.hpp"
#include "workflow/tasks/result_parts.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::workflow {
namespace {

std::string describe_resources(const parallel::Communicator& comm) {
  const int thread_count = parallel::get_thread_count();
  const backend::Device* device = backend::get_active_device();
  return std::format("{} process{} x {} thread{} ({}{})", comm.get_size(), comm.get_size() == 1 ? "" : "es",
                     thread_count, thread_count == 1 ? "" : "s", kernels::get_active_instruction_set(),
                     device != nullptr ? ", " + device->name : "");
}

/// Returns the options for the active device, or for the other if the previous run of the job used those, so
/// that it resumes on either. Collective.
FitOptions select_device_options(const JobContext& job, const FitOptions& cpu_options,
                                 const FitOptions& gpu_options) {
  if (cpu_options.pairs == gpu_options.pairs && cpu_options.neighbours == gpu_options.neighbours)
    return cpu_options;
  const Attributes stored_options =
      job.store != nullptr ? job.store->read_latest_header().options : Attributes();
  for (const FitOptions* options : {&cpu_options, &gpu_options}) {
    const auto is_stored = [&](const auto& option) {
      return get_stored_value(stored_options, option.first) == option.second;
    };
    if (std::ranges::all_of(models::encode_fit_identity(*options), is_stored)) return *options;
  }
  return backend::get_active_device() != nullptr ? gpu_options : cpu_options;
}

template <class T>
class FitTask final : public Task<T> {
 public:
  FitTask(FitOptions options, FitInputs<T> inputs)
      : requested_options_(std::move(options)), inputs_(std::move(inputs)) {}

  std::string get_command_name() const override { return "fit"; }

  JobRequirements plan_job(const JobContext& job, models::BlockShape local_shape) override {
    is_weighted_ = job.comm.reduce_any(inputs_.weights.is_given() || !inputs_.extras.weights.empty());
    local_shape.is_weighted = is_weighted_;
    job.comm.run_and_propagate_errors([&] {
      const auto preprocessing = models::make_preprocessing_options(requested_options_, is_weighted_);
      local_shape.feature_count = preprocess::bound_feature_count(preprocessing, local_shape.feature_count);
      local_shape.local_sample_count = preprocess::bound_sample_count(
          preprocessing, local_shape.local_sample_count, local_shape.stored_entry_count);
      options_ = models::resolve_options(requested_options_, local_shape.feature_count,
                                         job.metadata.sample_count, is_weighted_);
    });
    matrix::InputConstraints constraints = models::get_input_constraints(options_);
    constraints.allows_negative |= accepts_negative_measurements(options_, inputs_.weights.are_uncertainties);
    return {models::estimate_memory(options_, local_shape, parallel::get_thread_count()), constraints,
            options_.preprocess};
  }

  preprocess::PreprocessedData<T> preprocess_input(const JobContext& job, matrix::ColumnBlock<T> local_block,
                                                   std::string& /*input_fingerprint*/) override {
    extras_ = load_fit_extras(job, std::move(inputs_), local_block, requested_options_, identity_,
                              component_names_);
    return preprocess_job_input(job, std::move(local_block),
                                models::make_preprocessing_options(options_, is_weighted_),
                                std::move(extras_.weights));
  }

  Attributes resolve_options(const JobContext& job, const preprocess::PreprocessedData<T>& data) override {
    const Index sample_count = data.count_unfiltered_samples();
    const FitOptions cpu_options =
        models::resolve_options(requested_options_, data.x.get_feature_count(), sample_count, is_weighted_);
    options_ = select_device_options(job, cpu_options,
                                     models::adapt_to_gpu(cpu_options, requested_options_, sample_count));
    job.log_info(
        std::format("Fitting {} on {}", models::describe_fit(options_), describe_resources(job.comm)));
    if (!data.batches.names.empty()) job.log_info("  " + models::describe_batch_handling(options_));
    identity_.merge(models::encode_fit_identity(options_));
    identity_["precision"] = get_precision_name<T>();
    return identity_;
  }

  bool should_continue_iterating(const JobContext& /*job*/, const ResultHeader& result) const override {
    if (options_.max_iter <= get_attribute<Index>(result.root, "iterations")) return false;
    return get_attribute<std::string>(result.root, "stop_reason") == "max_iter" ||
           options_.tol < get_attribute<double>(result.options, "tol");
  }

  void compute_result(const JobContext& /*job*/, const preprocess::PreprocessedData<T>& data,
                      Observer& observer) override {
    fit_.emplace(data, options_, std::exchange(extras_, {}), observer);
    fit_->run_fit();
  }

  ResultData collect_result(const JobContext& job, const preprocess::PreprocessedData<T>& data) override {
    ResultData result = models::encode_model(fit_.value().build_result());
    result.lists["component_names"] = component_names_;
    add_cluster_scores(job, result);
    add_examples(job, data, select_example_indices(job.metadata.sample_count), result);
    return result;
  }

  void release_state() override { fit_.reset(); }

 private:
  FitOptions requested_options_;
  FitInputs<T> inputs_;
  FitOptions options_;
  bool is_weighted_ = false;
  FitExtras<T> extras_;
  Attributes identity_;
  List component_names_;
  std::optional<models::Fit<T>> fit_;
};

}  // namespace

template <class T>
std::unique_ptr<Task<T>> make_fit_task(FitOptions options, FitInputs<T> inputs) {
  return std::make_unique<FitTask<T>>(std::move(options), std::move(inputs));
}

template std::unique_ptr<Task<float>> make_fit_task(FitOptions, FitInputs<float>);
template std::unique_ptr<Task<double>> make_fit_task(FitOptions, FitInputs<double>);

}  // namespace ispnmf::workflow
