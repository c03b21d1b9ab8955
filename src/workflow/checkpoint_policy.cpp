#include "workflow/checkpoint_policy.hpp"

#include <algorithm>

namespace ispnmf::workflow {

double get_elapsed_seconds(const ExecutionOptions& execution) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - execution.start_time).count();
}

double CheckpointPolicy::estimate_write_seconds(const Observer& observer) const {
  if (max_write_seconds_ > 0) return max_write_seconds_;
  // Until a write has been timed, assume a slow disk.
  constexpr double kLatencySeconds = 0.05;
  constexpr double kBytesPerSecond = 100e6;  // per process
  Index state_bytes = 0;
  for (const CheckpointScope* scope : observer.get_scopes()) state_bytes += scope->count_bytes();
  return kLatencySeconds + static_cast<double>(state_bytes) / kBytesPerSecond;
}

StepAction CheckpointPolicy::choose_action(const Observer& observer) {
  max_step_seconds_ = std::max(max_step_seconds_, step_stopwatch_.get_elapsed_seconds());
  if (execution_.time_limit > 0) {
    // Reserve time for one more step and one write, each at twice its maximum measured duration.
    const double reserved_seconds = 2 * (max_step_seconds_ + estimate_write_seconds(observer));
    if (get_elapsed_seconds(execution_) + reserved_seconds > execution_.time_limit)
      return StepAction::kStopForTimeLimit;
  }
  return checkpoint_stopwatch_.get_elapsed_seconds() >= execution_.checkpoint_every ? StepAction::kCheckpoint
                                                                                    : StepAction::kContinue;
}

void CheckpointPolicy::record_checkpoint(double seconds) {
  max_write_seconds_ = std::max(max_write_seconds_, seconds);
  checkpoint_stopwatch_ = {};
}

}  // namespace ispnmf::workflow
