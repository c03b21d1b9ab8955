#pragma once

#include "backend/device.hpp"

/// The CUDA back end is a module that is loaded on demand, so the program and the library start without
/// NVIDIA's driver and libraries.
namespace ispnmf::backend {

/// Binds the calling thread to visible GPU `node_rank` mod the GPU count, and returns it. Throws InputError,
/// which names the cause, if there is no usable GPU.
const Device& open_cuda_device(int node_rank);

}  // namespace ispnmf::backend

/// The module's entry point. Returns null, and sets `error_message`, if there is no usable GPU.
extern "C" [[gnu::visibility("default")]] const ispnmf::backend::Device* ispnmf_open_cuda_device(
    int node_rank, std::string& error_message);
