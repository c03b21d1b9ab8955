#pragma once

#include <chrono>
#include <utility>

namespace ispnmf {

class Stopwatch {
 public:
  double get_elapsed_seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_time_).count();
  }

  /// Returns the elapsed seconds and restarts the stopwatch.
  double finish_lap() { return std::exchange(*this, Stopwatch()).get_elapsed_seconds(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_time_ = Clock::now();
};

}  // namespace ispnmf
