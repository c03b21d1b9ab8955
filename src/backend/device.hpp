#pragma once

#include <string>
#include <type_traits>

#include "backend/operations.hpp"

namespace ispnmf::backend {

/// The limit on the temporary memory of an operation, beyond what is proportional to its arguments.
inline constexpr Index kMaxWorkspaceBytes = Index{1} << 30;

enum class CopyDirection { kUpload, kDownload, kWithinDevice };

/// A processor whose memory the host cannot access. A failure throws an exception that is not an Error,
/// because only one process sees it.
struct Device {
  std::string name;
  std::uint64_t hardware_id = 0;  ///< equal for the processes of a node that share the device

  void* (*allocate_buffer)(std::size_t byte_count) = nullptr;
  void (*release_buffer)(void* buffer) = nullptr;
  void (*copy_bytes)(const void* source, std::size_t byte_count, void* destination,
                     CopyDirection direction) = nullptr;
  void (*zero_bytes)(void* destination, std::size_t byte_count) = nullptr;
  std::size_t (*get_free_bytes)() = nullptr;

  /// Returns the released buffers to the driver.
  void (*trim_memory)() = nullptr;

  Operations<float> float_operations = {};
  Operations<double> double_operations = {};
};

/// Returns the device of the calling thread, or null for the CPU.
const Device* get_active_device();

/// Makes `device` the calling thread's for the lifetime of this object. Null selects the CPU.
class DeviceScope {
 public:
  explicit DeviceScope(const Device* device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  const Device* previous_device_;
};

/// Returns the operations of the active device, or of the CPU.
template <class T>
const Operations<T>& get_operations() {
  const Device* device = get_active_device();
  if (device == nullptr) return get_cpu_operations<T>();
  if constexpr (std::is_same_v<T, float>) {
    return device->float_operations;
  } else {
    return device->double_operations;
  }
}

}  // namespace ispnmf::backend
