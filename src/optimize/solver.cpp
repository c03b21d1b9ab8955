#include "optimize/solver.hpp"

#include <numeric>

namespace ispnmf::optimize {

std::optional<StopReason> StoppingRule::get_stop_reason(const History& history) const {
  const Index iteration_count = std::ssize(history.objective);
  if (tol > 0 && iteration_count >= warm_up_iteration_count + 2 * window_size) {
    const auto history_end = history.objective.end();
    const double previous_window_sum =
        std::accumulate(history_end - 2 * window_size, history_end - window_size, 0.0);
    const double last_window_sum = std::accumulate(history_end - window_size, history_end, 0.0);
    const double change =
        is_monotone ? previous_window_sum - last_window_sum : std::abs(previous_window_sum - last_window_sum);
    if (change <= tol * static_cast<double>(window_size) * std::abs(last_window_sum))
      return StopReason::kConverged;
  }
  if (iteration_count >= max_iter) return StopReason::kMaxIter;
  return std::nullopt;
}

void register_checkpoint_variables(CheckpointScope& checkpoint_scope, History& history) {
  checkpoint_scope.register_replicated("objective", history.objective)
      .register_replicated("relative_error", history.relative_error);
  checkpoint_scope.register_replicated("seconds", history.seconds)
      .register_replicated("kl", history.kl)
      .register_replicated("step", history.step);
}

}  // namespace ispnmf::optimize
