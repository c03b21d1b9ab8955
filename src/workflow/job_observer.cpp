#include "workflow/job_observer.hpp"

#include <utility>

namespace ispnmf::workflow {
namespace {

/// Unwinds the computation after its checkpoint has been written. It is not an Error, so no handler of failed
/// steps catches it.
struct JobStopped {
  ResultData partial_result;
};

}  // namespace

ResultData JobObserver::write_checkpoint(const std::string& stop_reason) {
  ResultData snapshot;
  policy_.record_checkpoint(timer_.time_nested_phase("checkpoints", [&] {
    snapshot = take_snapshot_("checkpoint");
    snapshot.attributes["/"]["stop_reason"] = stop_reason;
    snapshot.attributes["/"]["phase"] = timer_.get_current_phase();
    if (store_ != nullptr) store_->write_checkpoint(snapshot, *this);
  }));
  return snapshot;
}

void JobObserver::report_step(const Progress& progress) {
  if (store_ != nullptr) store_->close_state();
  StepAction local_action = policy_.choose_action(*this);
  events_.handle_progress(timer_.get_current_phase(), progress);
  if (events_.is_stop_requested()) local_action = StepAction::kStopOnRequest;

  const auto action = static_cast<StepAction>(comm_.reduce_max(std::to_underlying(local_action)));
  if (action == StepAction::kStopOnRequest) throw JobStopped{write_checkpoint("signal")};
  if (action == StepAction::kStopForTimeLimit) throw JobStopped{write_checkpoint("time_limit")};
  if (action == StepAction::kCheckpoint && store_ != nullptr) {
    try {
      write_checkpoint("running");
    } catch (const Error& error) {
      policy_.record_checkpoint(0);
      events_.handle_message(
          MessageLevel::kWarning,
          error.what() + std::string(". The run continues, and any earlier checkpoint is intact"));
    }
  }
  policy_.start_step();
}

CommandResult JobObserver::run_computation(const std::function<void()>& compute_result) {
  try {
    policy_.start_step();
    compute_result();
  } catch (JobStopped& stop_exception) {
    return {std::move(stop_exception.partial_result), JobStatus::kStopped};
  }
  if (store_ != nullptr) timer_.start_phase("write");
  CommandResult result{take_snapshot_("result")};
  if (store_ != nullptr) store_->write_result(result.data, *this);
  return result;
}

}  // namespace ispnmf::workflow
