#pragma once

#include <functional>

#include "workflow/checkpoint_policy.hpp"
#include "workflow/phase_timer.hpp"
#include "workflow/result_store.hpp"

namespace ispnmf::workflow {

/// Connects a computation to its job: forwards the progress, writes checkpoints, and stops all processes at
/// the same step on request or before the time limit. Every call is collective.
class JobObserver final : public Observer {
 public:
  /// Returns the current result, marked as `kind`.
  using SnapshotFunction = std::function<ResultData(const std::string& kind)>;

  JobObserver(const parallel::Communicator& comm, ResultStore* store, const ExecutionOptions& execution,
              EventHandler& events, PhaseTimer& timer, SnapshotFunction take_snapshot)
      : comm_(comm),
        store_(store),
        events_(events),
        timer_(timer),
        policy_(execution),
        take_snapshot_(std::move(take_snapshot)) {}

  /// Runs `compute_result` and writes the result, or stops early and writes a checkpoint.
  CommandResult run_computation(const std::function<void()>& compute_result);

  void start_phase(std::string_view phase) override { timer_.start_phase(phase); }
  void report_step(const Progress& progress) override;
  bool restore_variable(const CheckpointVariable& variable) override {
    return store_ != nullptr && store_->restore_variable(variable);
  }

 private:
  ResultData write_checkpoint(const std::string& stop_reason);

  const parallel::Communicator& comm_;
  ResultStore* store_;
  EventHandler& events_;
  PhaseTimer& timer_;
  CheckpointPolicy policy_;
  SnapshotFunction take_snapshot_;
};

}  // namespace ispnmf::workflow
