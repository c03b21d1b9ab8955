#pragma once

#include "ispnmf/options.hpp"
#include "models/block_shape.hpp"
#include "parallel/memory.hpp"

namespace ispnmf::models {

/// Returns the peak memory of a fit that holds the data, a few copies of W and H, and a neighbour graph if
/// the resolved `options` need one.
parallel::MemoryRequirement estimate_factorization_memory(const FitOptions& options, const BlockShape& block,
                                                          int thread_count);

}  // namespace ispnmf::models
