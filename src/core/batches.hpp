#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace ispnmf {

/// The assignment of the local samples to batches. Both members are empty if the samples have no batches.
struct SampleBatches {
  std::vector<std::string> names;     ///< replicated
  std::vector<std::int32_t> indices;  ///< for each local sample, its index in `names`

  Index get_batch_count() const { return std::ssize(names); }
};

}  // namespace ispnmf
