#pragma once

#include <boost/sort/pdqsort/pdqsort.hpp>

#include "kernels/kernels.hpp"

namespace ispnmf::graph {

/// Returns true for exactly one of (i, j) and (j, i). Each index comes first in about half of its pairs.
inline bool has_canonical_direction(Index i, Index j) {
  return ((i + j) % 2 == 0) == (i < j);
}

template <class T>
std::uint64_t compute_sort_key(const kernels::Edge<T>& edge) {
  return static_cast<std::uint64_t>(edge.local_index) << 32 | static_cast<std::uint32_t>(edge.remote_index);
}

/// Sorts `edges`, merges the two directions of each edge by summing their weights, and returns the new edge
/// count.
template <class T>
Index merge_directions(std::span<kernels::Edge<T>> edges) {
  boost::sort::pdqsort_branchless(edges.begin(), edges.end(), [](const auto& a, const auto& b) {
    return compute_sort_key(a) < compute_sort_key(b);
  });
  Index edge_count = 0;
  for (const kernels::Edge<T> edge : edges) {
    if (edge_count > 0 && compute_sort_key(edges[edge_count - 1]) == compute_sort_key(edge)) {
      edges[edge_count - 1].weight += edge.weight;
    } else {
      edges[edge_count++] = edge;
    }
  }
  return edge_count;
}

}  // namespace ispnmf::graph
