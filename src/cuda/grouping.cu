#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "cuda/grouping.cuh"

namespace ispnmf::cuda {

DeviceGrouping group_by_key(DeviceArray<std::int32_t> keys, Index item_count, Index group_count) {
  if (item_count > UINT32_MAX)
    throw std::runtime_error(
        "CUDA: one process has more than 2^32 sparse entries or edges; use more processes");
  DeviceArray<std::int32_t> alternate_keys(item_count);
  DeviceArray<std::uint32_t> indices(item_count);
  DeviceArray<std::uint32_t> alternate_indices(item_count);
  for_each_index(item_count, [data = indices.get_data()] __device__(Index i) { data[i] = i; });

  cub::DoubleBuffer key_buffers(keys.get_data(), alternate_keys.get_data());
  cub::DoubleBuffer index_buffers(indices.get_data(), alternate_indices.get_data());
  std::size_t workspace_bytes = 0;
  const auto sort_pairs = [&](void* workspace) {
    check_status(cub::DeviceRadixSort::SortPairs(workspace, workspace_bytes, key_buffers, index_buffers,
                                                 static_cast<std::uint32_t>(item_count), 0,
                                                 std::bit_width(static_cast<std::uint32_t>(group_count))));
  };
  if (item_count > 0) {
    sort_pairs(nullptr);  // sets `workspace_bytes`
    sort_pairs(DeviceArray<std::byte>(static_cast<Index>(workspace_bytes)).get_data());
  }

  DeviceGrouping grouping{DeviceArray<Index>(group_count + 1),
                          std::move(index_buffers.selector == 0 ? indices : alternate_indices)};
  const std::int32_t* sorted_keys = key_buffers.Current();
  Index* offsets = grouping.offsets.get_data();
  for_each_index(group_count + 1, [=] __device__(Index key) {
    Index low = 0;
    for (Index high = item_count; low < high;) {
      const Index middle = (low + high) / 2;
      if (sorted_keys[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    offsets[key] = low;
  });
  return grouping;
}

}  // namespace ispnmf::cuda
