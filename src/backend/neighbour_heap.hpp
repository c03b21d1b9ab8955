#pragma once

#include "core/index.hpp"

namespace ispnmf::backend {

/// Inserts (`distance`, `id`) into a max-heap of k neighbours if it is nearer than the root, which it
/// replaces. It is constexpr so that CUDA kernels can call it.
template <class T>
constexpr void insert_neighbour(T distance, Index id, T* distances, Index* ids, Index k) {
  const auto is_farther = [&](Index heap_index, T other_distance, Index other_id) {
    return distances[heap_index] > other_distance ||
           (distances[heap_index] == other_distance && ids[heap_index] > other_id);
  };
  if (!is_farther(0, distance, id)) return;
  Index parent_index = 0;
  for (Index child_index = 1; child_index < k; child_index = 2 * parent_index + 1) {
    if (child_index + 1 < k)
      child_index += is_farther(child_index + 1, distances[child_index], ids[child_index]) ? 1 : 0;
    if (!is_farther(child_index, distance, id)) break;
    distances[parent_index] = distances[child_index];
    ids[parent_index] = ids[child_index];
    parent_index = child_index;
  }
  distances[parent_index] = distance;
  ids[parent_index] = id;
}

}  // namespace ispnmf::backend
