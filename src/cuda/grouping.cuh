#pragma once

#include "cuda/runtime.cuh"

namespace ispnmf::cuda {

/// The indices of a list, stably sorted by key. Key g has the indices at [offsets[g], offsets[g + 1]).
struct DeviceGrouping {
  DeviceArray<Index> offsets;
  DeviceArray<std::uint32_t> sorted_indices;
};

/// Groups the `item_count` `keys`, which are in [0, group_count).
DeviceGrouping group_by_key(DeviceArray<std::int32_t> keys, Index item_count, Index group_count);

}  // namespace ispnmf::cuda
