#include "backend/cuda_module.hpp"

#include <dlfcn.h>

#include "ispnmf/error.hpp"

namespace ispnmf::backend {

const Device& open_cuda_device(int node_rank) {
  const auto make_error = [](const std::string& cause) {
    return OptionError("device", "gpu requires CUDA, but " + cause);
  };
  if (std::string_view(ISPNMF_CUDA_MODULE).empty()) throw make_error("this build has no CUDA back end");
  void* module = dlopen(ISPNMF_CUDA_MODULE, RTLD_NOW | RTLD_LOCAL);
  void* entry_point = module != nullptr ? dlsym(module, "ispnmf_open_cuda_device") : nullptr;
  if (entry_point == nullptr) throw make_error(std::string("its libraries cannot be loaded: ") + dlerror());
  std::string error_message;
  const Device* device =
      reinterpret_cast<decltype(&ispnmf_open_cuda_device)>(entry_point)(node_rank, error_message);
  if (device == nullptr) throw make_error(error_message);
  return *device;
}

}  // namespace ispnmf::backend
