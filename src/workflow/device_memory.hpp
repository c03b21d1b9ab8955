#pragma once

#include "models/block_shape.hpp"
#include "parallel/memory.hpp"

namespace ispnmf::workflow {

/// Throws an InputError with the needed and the free bytes if a job does not fit in the memory of the active
/// device. `host_requirement` is its requirement on the CPU, for the local `block`. Collective.
void require_device_memory(const parallel::Communicator& comm,
                           const parallel::MemoryRequirement& host_requirement,
                           const models::BlockShape& block);

}  // namespace ispnmf::workflow
