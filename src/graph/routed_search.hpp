#pragma once

#include "graph/metric.hpp"
#include "graph/region_partition.hpp"

/// Searches that send each query to the processes with its candidates, and merge the neighbours that they
/// return.
namespace ispnmf::graph {

/// Compares the local `queries` with all references, which stay on their processes. `heaps` has one column
/// per query. Collective.
template <class T>
void search_all_processes(const Metric<T>& metric, std::span<const Index> queries,
                          const backend::NeighbourHeaps<T>& heaps);

/// Compares each local query with the members of the cells in `cell_range` that it probes. The members are
/// first divided among the processes by cell. Cells with adjacent indices are near each other, so a query
/// visits few processes. Collective.
template <class T>
void search_probed_cells(const Metric<T>& reference_metric, const Metric<T>& query_metric,
                         const SearchCells& cells, Range cell_range, const backend::NeighbourHeaps<T>& heaps);

}  // namespace ispnmf::graph
