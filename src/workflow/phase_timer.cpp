#include "workflow/phase_timer.hpp"

#include <algorithm>

namespace ispnmf::workflow {

double PhaseTimer::record_elapsed_time(const std::string& name) {
  auto record = std::ranges::find(records_, name, &PhaseRecord::name);
  if (record == records_.end()) record = records_.insert(record, {name});
  record->seconds += stopwatch_.finish_lap();
  record->traffic = record->traffic - (recorded_traffic_ - comm_.get_traffic());
  recorded_traffic_ = comm_.get_traffic();
  return record->seconds;
}

void PhaseTimer::start_phase(std::string_view name) {
  end_phase();
  current_phase_ = name;
  events_.handle_phase_start(current_phase_);
}

void PhaseTimer::end_phase() {
  if (!current_phase_.empty()) events_.handle_phase_end(current_phase_, record_elapsed_time(current_phase_));
  current_phase_.clear();
}

double PhaseTimer::time_nested_phase(const std::string& name, const std::function<void()>& operation) {
  record_elapsed_time(current_phase_);
  operation();
  const double seconds = stopwatch_.get_elapsed_seconds();
  record_elapsed_time(name);
  return seconds;
}

Attributes PhaseTimer::get_phase_seconds() const {
  Attributes phase_seconds;
  for (const PhaseRecord& record : records_) phase_seconds[record.name] = record.seconds;
  return phase_seconds;
}

std::vector<PhaseStatistics> PhaseTimer::gather_statistics() const {
  std::vector<PhaseStatistics> statistics;
  statistics.reserve(records_.size());
  for (const auto& [name, seconds, traffic] : records_) {
    statistics.push_back({name, seconds, comm_.reduce_max(traffic.message_count),
                          comm_.reduce_max(traffic.message_bytes), comm_.reduce_max(traffic.collective_count),
                          comm_.reduce_max(traffic.collective_bytes), comm_.reduce_max(traffic.seconds)});
  }
  return statistics;
}

}  // namespace ispnmf::workflow
