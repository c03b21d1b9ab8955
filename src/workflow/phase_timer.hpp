#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/stopwatch.hpp"
#include "ispnmf/command.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::workflow {

/// Attributes this process's time and traffic to the phases of a job.
class PhaseTimer {
 public:
  PhaseTimer(const parallel::Communicator& comm, EventHandler& events) : comm_(comm), events_(events) {}

  /// Ends the current phase, if there is one, and starts the phase `name`.
  void start_phase(std::string_view name);
  void end_phase();
  const std::string& get_current_phase() const { return current_phase_; }

  /// Runs `operation` as the phase `name`, then returns to the current phase. Returns its duration in
  /// seconds.
  double time_nested_phase(const std::string& name, const std::function<void()>& operation);

  /// Returns the accumulated seconds of each phase.
  Attributes get_phase_seconds() const;

  /// Collective.
  std::vector<PhaseStatistics> gather_statistics() const;

 private:
  struct PhaseRecord {
    std::string name;
    double seconds = 0;
    parallel::TrafficCounters traffic = {};
  };

  /// Adds the time and traffic since the last call to the phase `name`, and returns that phase's total
  /// seconds.
  double record_elapsed_time(const std::string& name);

  const parallel::Communicator& comm_;
  EventHandler& events_;
  std::vector<PhaseRecord> records_;
  std::string current_phase_;
  Stopwatch stopwatch_;
  parallel::TrafficCounters recorded_traffic_;
};

}  // namespace ispnmf::workflow
