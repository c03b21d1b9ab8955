#pragma once

#include <span>

#include "core/dense.hpp"
#include "kernels/kernels.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::graph {

/// The edges that one process owns, and their endpoints.
template <class T>
struct Subgraph {
  Buffer<std::int32_t> sample_ids;  ///< the global index of each vertex, ascending
  Buffer<kernels::Edge<T>> edges;   ///< undirected; both indices refer to `sample_ids`
};

/// Divides the edges among the processes by locality, so that each needs few samples. Local sample i has
/// edges to neighbour_ids(:, i) with weights(:, i), of which the zeros are dropped, and lies in
/// `region_indices[i]`. Regions with adjacent indices should be near each other. There must be fewer than
/// 2^31 samples. Collective.
///
/// Each process gets a share of the regions, with an equal sum of degrees. An edge between two shares goes to
/// the one that has more edges to its other endpoint, which approximates a minimum vertex cover of the cut.
template <class T>
Subgraph<T> partition_edges(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
                            const Matrix<Index>& neighbour_ids, Matrix<T> weights,
                            std::span<const std::int32_t> region_indices);

}  // namespace ispnmf::graph
