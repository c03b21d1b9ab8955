#pragma once

#include <string>

#include "core/observer.hpp"
#include "models/resolve.hpp"
#include "preprocess/pipeline.hpp"
#include "workflow/result_store.hpp"

namespace ispnmf::workflow {

/// What `run_job` knows about a job before it reads the entries.
struct JobContext {
  const parallel::Communicator& comm;
  EventHandler& events;
  InputOptions input_options;
  MatrixMetadata metadata;
  Annotations annotations;
  const ResultStore* store = nullptr;

  void log_info(std::string_view message) const { events.handle_message(MessageLevel::kInfo, message); }
  void log_warning(std::string_view message) const { events.handle_message(MessageLevel::kWarning, message); }
};

struct JobRequirements {
  parallel::MemoryRequirement memory;
  matrix::InputConstraints input_constraints;
  Preprocess preprocess = Preprocess::kNone;
};

/// The part of a job that is specific to one command. `run_job` calls the methods in the order below. Every
/// call is collective, and the arguments stay valid for all later calls.
template <class T>
class Task {
 public:
  virtual ~Task() = default;

  virtual std::string get_command_name() const = 0;

  /// Checks the options against the input's shape, before any entry is read.
  virtual JobRequirements plan_job(const JobContext& job, models::BlockShape local_shape) = 0;

  /// Preprocesses the validated input. May replace `input_fingerprint` with that of the values that it uses.
  virtual preprocess::PreprocessedData<T> preprocess_input(const JobContext& job,
                                                           matrix::ColumnBlock<T> local_block,
                                                           std::string& input_fingerprint) = 0;

  /// Resolves the defaults for the preprocessed shape, and returns the options of the job identity.
  virtual Attributes resolve_options(const JobContext& job, const preprocess::PreprocessedData<T>& data) = 0;

  /// Returns true if the stopping options ask for more iterations than the finished `result` had.
  virtual bool should_continue_iterating(const JobContext& /*job*/, const ResultHeader& /*result*/) const {
    return false;
  }

  /// Returns the position of the run that wrote the attributes `root`, as in "iteration 12", or an empty
  /// string.
  virtual std::string describe_position(const Attributes& root) const {
    return root.contains("iterations") ? "iteration " + format_value(root.at("iterations")) : "";
  }

  /// Runs the computation, restoring its variables through `observer`.
  virtual void compute_result(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                              Observer& observer) = 0;

  /// Returns the result and its scores. At a step of `compute_result` it is partial. Its attributes and lists
  /// take precedence over the input's.
  virtual ResultData collect_result(const JobContext& job, const preprocess::PreprocessedData<T>& data) = 0;

  /// Destroys whatever refers to the observer or the data. Not collective; also called after an error.
  virtual void release_state() {}
};

}  // namespace ispnmf::workflow
