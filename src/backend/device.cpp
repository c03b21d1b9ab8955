#include "backend/device.hpp"

#include <utility>

namespace ispnmf::backend {
namespace {

thread_local const Device* active_device = nullptr;

}  // namespace

const Device* get_active_device() {
  return active_device;
}

DeviceScope::DeviceScope(const Device* device) : previous_device_(std::exchange(active_device, device)) {}

DeviceScope::~DeviceScope() {
  if (active_device != nullptr && active_device != previous_device_) active_device->trim_memory();
  active_device = previous_device_;
}

}  // namespace ispnmf::backend
