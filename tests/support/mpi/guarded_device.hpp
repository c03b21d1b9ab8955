#pragma once

#include "backend/device.hpp"

namespace ispnmf::test {

/// The state of the guarded device, which a test may read and set.
struct GuardedDeviceState {
  std::size_t transferred_bytes = 0;  ///< uploads and downloads
  std::size_t free_bytes = std::size_t{1} << 40;
};

/// Returns a device that runs the CPU's operations in memory that is inaccessible outside them. The process
/// aborts if the host accesses device memory, an operation receives host memory or overruns a buffer, or a
/// second thread uses the device. New buffers contain NaN.
const backend::Device& get_guarded_device();
GuardedDeviceState& get_guarded_state();

}  // namespace ispnmf::test
