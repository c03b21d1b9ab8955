#pragma once

#include "graph/neighbours.hpp"

namespace ispnmf::cluster {

template <class T>
struct ApproximateNeighbours {
  graph::Neighbours<T> neighbours;
  double recall = 1;  ///< estimated against the exact search, on queries not used for tuning
  Matrix<std::int32_t> region_indices;  ///< 1 x local samples: cell indices, similar for nearby cells
};

/// Finds the k nearest neighbours by exact distance, among the candidates in nearby k-means cells of a
/// low-dimensional projection. There are sqrt(n) cells, and the probe count is tuned on test queries for a
/// recall of 0.97. The cost is O(n^1.5) on clustered data, and approaches that of the exact search on
/// unstructured data. Collective and resumable.
template <class T>
ApproximateNeighbours<T> find_approximate_neighbours(
    const matrix::DataMatrix<T>& x, Index k, std::uint64_t seed, Observer& observer,
    graph::DistanceKind distance_kind = graph::DistanceKind::kPoints);

/// Returns the `region_indices` of `find_approximate_neighbours`, without the search. Collective.
template <class T>
std::vector<std::int32_t> find_regions(const matrix::DataMatrix<T>& x, std::uint64_t seed);

/// Calls `graph::find_nearest_references`, with an exact search for at most `kMaxExactReferenceCount`
/// references and with k-means cells otherwise. The result for a query is independent of the other queries.
/// Collective; checkpointed under `checkpoint_name`.
template <class T>
graph::Neighbours<T> find_reference_neighbours(const matrix::DataMatrix<T>& references,
                                               const matrix::DataMatrix<T>& queries, Index k,
                                               Observer& observer, const std::string& checkpoint_name);

}  // namespace ispnmf::cluster
