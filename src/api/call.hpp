#pragma once

#include "api/file_backend.hpp"
#include "backend/device.hpp"
#include "core/option_table.hpp"
#include "parallel/runtime.hpp"
#include "workflow/run_job.hpp"

namespace ispnmf::api {

/// Declares every field of ExecutionOptions that is an option.
const OptionTable<ExecutionOptions>& get_execution_option_table();

/// Where a job's input comes from: `matrix` if it is set, and otherwise the file in `options`.
struct JobInput {
  const InputMatrix* matrix = nullptr;
  workflow::InputOptions options = {};
  std::string error_context = {};  ///< the prefix of an error in opening the file
  std::string model_dataset = {};  ///< the data set that the model was fitted on; the default of "dataset"
  std::string model_feature_type = {};  ///< the default of "feature-type", for a file that has that type
  std::optional<workflow::CubeLayout> model_cube_layout = {};  ///< the default of "cube", for a cube
};

/// The resources of one call of the public API. Every method is collective.
class Call {
 public:
  explicit Call(ProcessGroup group) : library_call_(group) {}

  /// Validates and applies `execution`.
  void configure_execution(const ExecutionOptions& execution);

  const parallel::Communicator& get_comm() const { return library_call_.get_comm(); }
  const ExecutionOptions& get_execution() const { return execution_; }
  EventHandler& get_events() {
    return execution_.event_handler != nullptr ? *execution_.event_handler : null_events_;
  }

  /// Throws InputError in a build without file support.
  FileBackend& get_files();

  /// Forbids every later output of this call to replace `path`, or any file of the input `options`.
  void protect_path(const std::filesystem::path& path) { protected_paths_.push_back(path); }
  void protect_input(const workflow::InputOptions& options);
  const std::vector<std::filesystem::path>& get_protected_paths() const { return protected_paths_; }

  /// Opens `input`. Without the option "samples-in", it has the sample axis that `previous_header`, the
  /// header of the job's checkpoint or result, stores for the same path.
  std::unique_ptr<workflow::DataSource> open_source(const JobInput& input,
                                                    const workflow::ResultHeader& previous_header = {});

  /// Runs `task` on `input`, with a store if the execution options name an output.
  template <class T>
  CommandResult run_task(workflow::Task<T>& task, const JobInput& input) {
    if (input.matrix == nullptr) protect_input(input.options);
    const std::unique_ptr<workflow::ResultStore> store =
        execution_.output.empty()
            ? nullptr
            : get_files().open_store(execution_.output, protected_paths_, execution_.overwrite);
    const auto open_input = [&] {
      const bool needs_header = store && input.matrix == nullptr && !input.options.sample_axis;
      return open_source(input, needs_header ? store->read_latest_header() : workflow::ResultHeader());
    };
    return workflow::run_job(get_comm(), task, open_input, store.get(), execution_, get_events());
  }

 private:
  /// Opens `options`. Without a data set in `options`, it opens `model_dataset` if the file has it.
  std::unique_ptr<workflow::DataSource> open_model_dataset(const workflow::InputOptions& options,
                                                           const std::string& model_dataset);

  parallel::LibraryCall library_call_;
  std::optional<backend::DeviceScope> device_scope_;
  ExecutionOptions execution_;
  EventHandler null_events_;
  std::unique_ptr<FileBackend> files_;
  std::vector<std::filesystem::path> protected_paths_;
};

}  // namespace ispnmf::api
