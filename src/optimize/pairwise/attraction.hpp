#pragma once

#include "graph/edges.hpp"
#include "optimize/pairwise/repulsion.hpp"

namespace ispnmf::optimize {

template <class T>
struct Attraction {
  MirroredBuffer<T> sums;       ///< the forces and kernel sums of the local samples, in PointBlock layout
  kernels::EdgeSums edge_sums;  ///< over the edges of this process
};

/// Accumulates the attraction of every edge. `groups` may be null. Collective.
template <class T>
Attraction<T> compute_attraction(const parallel::Communicator& comm,
                                 const parallel::Partition& sample_partition, const graph::EdgeSet<T>& edges,
                                 kernels::EdgeGradientParameters<T> gradient_parameters,
                                 const RandomGroups* groups, PointBlock<T>& local_points);

}  // namespace ispnmf::optimize
