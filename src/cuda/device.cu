#include <functional>
#include <map>
#include <mutex>

#include "backend/cuda_module.hpp"
#include "cuda/runtime.cuh"

namespace ispnmf::cuda {
namespace {

/// The tensor-core kernel needs Ampere's instructions.
constexpr int kMinComputeCapability = 8;

/// The calling thread's pool. It is private, so its settings do not affect other users of CUDA in the
/// process.
thread_local cudaMemPool_t memory_pool = nullptr;

struct OpenDevice {
  backend::Device device;
  cudaMemPool_t memory_pool = nullptr;
};

std::size_t get_free_bytes() {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_status(cudaMemGetInfo(&free_bytes, &total_bytes));
  return free_bytes;
}

void trim_memory() {
  cudaStreamSynchronize(nullptr);
  cudaMemPoolTrimTo(memory_pool, 0);
}

template <class T>
Operations<T> make_operations() {
  Operations<T> operations{};
  bind_data_operations(operations);
  bind_divergence_operations(operations);
  bind_factor_operations(operations);
  bind_repulsion_operations(operations);
  bind_attraction_operations(operations);
  bind_search_operations(operations);
  return operations;
}

OpenDevice open_device(int device_index) {
  cudaDeviceProp properties{};
  check_status(cudaGetDeviceProperties(&properties, device_index));
  if (properties.major < kMinComputeCapability) {
    throw std::runtime_error(std::string(properties.name) + " has compute capability " +
                             std::to_string(properties.major) + ", expected at least " +
                             std::to_string(kMinComputeCapability));
  }
  cudaMemPoolProps pool_properties{};
  pool_properties.allocType = cudaMemAllocationTypePinned;
  pool_properties.location = {cudaMemLocationTypeDevice, device_index};
  cudaMemPool_t pool = nullptr;
  check_status(cudaMemPoolCreate(&pool, &pool_properties));
  std::uint64_t release_threshold = UINT64_MAX;  // each iteration reuses the buffers of the previous one
  check_status(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &release_threshold));
  return {
      {properties.name, std::hash<std::string_view>()({properties.uuid.bytes, sizeof(properties.uuid.bytes)}),
       allocate_buffer, release_buffer, copy_bytes, zero_bytes, get_free_bytes, trim_memory,
       make_operations<float>(), make_operations<double>()},
      pool};
}

const backend::Device& select_device(int node_rank) {
  int device_count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&device_count); status != cudaSuccess) {
    int driver_version = 0;
    cudaDriverGetVersion(&driver_version);
    throw std::runtime_error(driver_version == 0 ? "no NVIDIA driver is installed"
                                                 : cudaGetErrorString(status));
  }
  const int device_index = node_rank % device_count;
  check_status(cudaSetDevice(device_index));
  static std::mutex mutex;
  static std::map<int, OpenDevice> open_devices;
  const std::scoped_lock lock(mutex);
  if (!open_devices.contains(device_index)) open_devices[device_index] = open_device(device_index);
  memory_pool = open_devices[device_index].memory_pool;
  return open_devices[device_index].device;
}

}  // namespace

void* allocate_buffer(std::size_t byte_count) {
  void* buffer = nullptr;
  if (byte_count == 0) return buffer;
  const cudaError_t status = cudaMallocFromPoolAsync(&buffer, byte_count, memory_pool, nullptr);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw std::runtime_error("CUDA is out of memory: " + std::to_string(byte_count) +
                             " bytes are needed and " + std::to_string(get_free_bytes()) +
                             " are free; use more GPUs, or --device cpu");
  }
  check_status(status);
  return buffer;
}

void release_buffer(void* buffer) {
  cudaFreeAsync(buffer, nullptr);
}

void copy_bytes(const void* source, std::size_t byte_count, void* destination,
                backend::CopyDirection direction) {
  if (byte_count == 0) return;
  // An upload from pageable memory returns once the driver has staged it in pinned memory.
  check_status(cudaMemcpyAsync(destination, source, byte_count, cudaMemcpyDefault, nullptr));
  if (direction == backend::CopyDirection::kDownload) check_status(cudaStreamSynchronize(nullptr));
}

void zero_bytes(void* destination, std::size_t byte_count) {
  if (byte_count > 0) check_status(cudaMemsetAsync(destination, 0, byte_count, nullptr));
}

}  // namespace ispnmf::cuda

const ispnmf::backend::Device* ispnmf_open_cuda_device(int node_rank, std::string& error_message) {
  try {
    return &ispnmf::cuda::select_device(node_rank);
  } catch (const std::runtime_error& error) {
    error_message = std::string("no GPU is usable: ") + error.what();
    return nullptr;
  }
}
