#pragma once

#include "core/observer.hpp"
#include "core/stopwatch.hpp"
#include "ispnmf/execution.hpp"

namespace ispnmf::workflow {

/// What a job does after a step. The processes take the maximum of their local actions.
enum class StepAction { kContinue, kCheckpoint, kStopForTimeLimit, kStopOnRequest };

/// Returns the seconds since `execution.start_time`.
double get_elapsed_seconds(const ExecutionOptions& execution);

/// Decides, from one process's clock, when a job writes a checkpoint and when it stops for its time limit.
class CheckpointPolicy {
 public:
  explicit CheckpointPolicy(const ExecutionOptions& execution) : execution_(execution) {}

  void start_step() { step_stopwatch_ = {}; }

  /// Ends the current step, and returns this process's action. `observer` has the state that a checkpoint
  /// stores.
  StepAction choose_action(const Observer& observer);

  /// Restarts the checkpoint interval after an attempt to write that took `seconds`.
  void record_checkpoint(double seconds);

 private:
  double estimate_write_seconds(const Observer& observer) const;

  const ExecutionOptions& execution_;
  Stopwatch step_stopwatch_;
  Stopwatch checkpoint_stopwatch_;
  double max_step_seconds_ = 0;
  double max_write_seconds_ = 0;
};

}  // namespace ispnmf::workflow
