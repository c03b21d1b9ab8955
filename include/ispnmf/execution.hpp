#pragma once

#include <mpi.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "ispnmf/progress.hpp"

namespace ispnmf {

/// The processes that make a collective call: any MPI intracommunicator, or kSerial.
using ProcessGroup = std::optional<MPI_Comm>;

/// The calling process alone. The call makes no MPI call, so MPI need not be initialized.
inline constexpr std::nullopt_t kSerial = std::nullopt;

/// With kGpu, each process uses one CUDA device, selected by its rank on the node.
enum class DeviceKind { kCpu, kGpu };

/// How a call runs. These options do not change what it computes.
struct ExecutionOptions {
  /// The result file, with checkpoints in its directory from which the same call resumes. Empty: no file is
  /// written.
  std::string output = {};
  bool overwrite = false;
  double checkpoint_every = 600;             ///< seconds
  double time_limit = 0;                     ///< seconds from `start_time`; 0: no limit
  std::optional<std::int64_t> threads = {};  ///< per process
  EventHandler* event_handler = nullptr;     ///< for progress and cancellation
  std::chrono::steady_clock::time_point start_time = std::chrono::steady_clock::now();
  DeviceKind device = DeviceKind::kCpu;
};

}  // namespace ispnmf
