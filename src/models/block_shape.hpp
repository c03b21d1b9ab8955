#pragma once

#include "core/index.hpp"

namespace ispnmf::models {

/// The shape of one process's block of the input.
struct BlockShape {
  Index feature_count = 0;
  Index local_sample_count = 0;  ///< the local sample count
  Index stored_entry_count = 0;  ///< the local count of stored entries
  bool is_sparse = false;
  Index bytes_per_value = 4;
  bool is_weighted = false;
  Index total_sample_count = 0;  ///< the sample count of all processes
};

}  // namespace ispnmf::models
