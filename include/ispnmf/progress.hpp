#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ispnmf {

/// The state of a long phase after one step.
struct Progress {
  std::int64_t done = 0;
  std::int64_t total = 0;  ///< an upper bound: a phase may end sooner
  std::optional<double> objective = {};
  std::optional<double> relative_error = {};
};

enum class MessageLevel { kInfo, kWarning };

/// Receives the events of a call, on the calling thread. The default implementation ignores them. Phases and
/// progress reach every process; process 0 receives every message. A method must not throw.
class EventHandler {
 public:
  virtual ~EventHandler() = default;

  virtual void handle_phase_start(std::string_view /*phase*/) {}
  virtual void handle_phase_end(std::string_view /*phase*/, double /*seconds*/) {}
  virtual void handle_progress(std::string_view /*phase*/, const Progress& /*progress*/) {}
  virtual void handle_message(MessageLevel /*level*/, std::string_view /*message*/) {}

  /// Polled after each step. If it returns true on any process, all of them stop at that step.
  virtual bool is_stop_requested() { return false; }
};

}  // namespace ispnmf
