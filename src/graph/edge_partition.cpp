#include "graph/edge_partition.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <unordered_map>

#include "graph/region_partition.hpp"
#include "graph/undirected_edges.hpp"
#include "parallel/fetch_records.hpp"

namespace ispnmf::graph {
namespace {

/// Returns the number of distinct samples that each local sample has an edge to. Collective.
std::vector<Index> compute_degrees(const parallel::Communicator& comm,
                                   const parallel::Partition& sample_partition,
                                   const Matrix<Index>& neighbour_ids) {
  const Index first_id = sample_partition.get_block(comm.get_rank()).first;
  using IdPair = std::array<std::int32_t, 2>;
  std::vector<Index> degrees(neighbour_ids.cols(), neighbour_ids.rows());
  const auto for_each_pair = [&](const auto& send_pair) {
    for (Index i = 0; i < neighbour_ids.cols(); ++i) {
      for (const Index id : neighbour_ids.col(i))
        send_pair(sample_partition.find_owner(id),
                  IdPair{static_cast<std::int32_t>(id), static_cast<std::int32_t>(first_id + i)});
    }
  };
  for (const auto [target_id, source_id] : parallel::send_generated_records<IdPair>(comm, for_each_pair))
    degrees[target_id - first_id] +=
        (neighbour_ids.col(target_id - first_id).array() == source_id).any() ? 0 : 1;
  return degrees;
}

/// Returns the process whose share has each local sample. Collective.
std::vector<std::int32_t> assign_shares(const parallel::Communicator& comm,
                                        const parallel::Partition& sample_partition,
                                        const Matrix<Index>& neighbour_ids,
                                        std::span<const std::int32_t> region_indices) {
  const std::vector<Index> degrees = compute_degrees(comm, sample_partition, neighbour_ids);
  std::vector<double> region_weights(
      comm.reduce_max(region_indices.empty() ? 0 : std::ranges::max(region_indices)) + 1);
  for (const auto [region_index, degree] : std::views::zip(region_indices, degrees))
    region_weights[region_index] += static_cast<double>(degree);
  const RegionPartition partition(comm.reduce_sum(std::move(region_weights)), comm.get_size());
  std::vector<std::int32_t> shares(region_indices.size());
  for (Index i = 0; i < std::ssize(shares); ++i)
    shares[i] =
        partition.find_owner(region_indices[i], sample_partition.get_block(comm.get_rank()).first + i);
  return shares;
}

/// Returns the distinct values of `ids`, ascending.
template <class V>
Buffer<V> sort_distinct(Buffer<V> ids) {
  boost::sort::pdqsort_branchless(ids.begin(), ids.end());
  return {ids.begin(), std::ranges::unique(ids).begin()};
}

template <class V>
std::int32_t find_index(const Buffer<V>& sorted_ids, Index id) {
  return static_cast<std::int32_t>(std::ranges::lower_bound(sorted_ids, id) - sorted_ids.begin());
}

/// Returns the edges with an endpoint in this process's share, by global index. The local index is such an
/// endpoint. Collective.
template <class T>
Buffer<kernels::Edge<T>> gather_incident_edges(const parallel::Communicator& comm, Index first_id,
                                               const Matrix<Index>& neighbour_ids, const Matrix<T>& weights,
                                               const std::vector<std::int32_t>& shares) {
  const Buffer<Index> distinct_ids =
      sort_distinct(Buffer<Index>(neighbour_ids.data(), neighbour_ids.data() + neighbour_ids.size()));
  const Buffer<std::int32_t> neighbour_shares =
      parallel::fetch_records<std::int32_t>(comm, shares, distinct_ids);
  const auto for_each_edge = [&](const auto& send_edge) {
    for (Index i = 0; i < neighbour_ids.cols(); ++i) {
      for (Index e = 0; e < neighbour_ids.rows(); ++e) {
        if (weights(e, i) == 0) continue;
        const auto id = static_cast<std::int32_t>(first_id + i);
        const auto neighbour_id = static_cast<std::int32_t>(neighbour_ids(e, i));
        const std::int32_t neighbour_share = neighbour_shares[find_index(distinct_ids, neighbour_id)];
        const bool is_cut = neighbour_share != shares[i];
        const bool is_forward = has_canonical_direction(id, neighbour_id);
        if (is_cut || is_forward) send_edge(shares[i], kernels::Edge<T>{id, neighbour_id, weights(e, i)});
        if (is_cut || !is_forward)
          send_edge(neighbour_share, kernels::Edge<T>{neighbour_id, id, weights(e, i)});
      }
    }
  };
  Buffer<kernels::Edge<T>> edges = parallel::send_generated_records<kernels::Edge<T>>(comm, for_each_edge);
  edges.resize(merge_directions<T>(edges));
  return edges;
}

/// Replaces the global indices of `edges` by indices into the returned list.
template <class T>
Buffer<std::int32_t> compact_endpoints(Buffer<kernels::Edge<T>>& edges) {
  std::unordered_map<std::int32_t, std::int32_t> vertex_indices;
  for (const kernels::Edge<T>& edge : edges)
    vertex_indices[edge.local_index] = vertex_indices[edge.remote_index] = 0;
  Buffer<std::int32_t> sample_ids =
      sort_distinct(Buffer<std::int32_t>(std::from_range, vertex_indices | std::views::keys));
  for (std::int32_t v = 0; v < std::ssize(sample_ids); ++v) vertex_indices[sample_ids[v]] = v;
  for (kernels::Edge<T>& edge : edges)
    edge = {vertex_indices[edge.local_index], vertex_indices[edge.remote_index], edge.weight};
  return sample_ids;
}

/// Removes the edges that belong to the process of their other endpoint, which sees the same counts. The
/// `edges` are sorted by local index.
template <class T>
void remove_foreign_edges(const parallel::Communicator& comm, const Buffer<std::int32_t>& vertex_shares,
                          Buffer<kernels::Edge<T>>& edges) {
  std::vector<std::int32_t> edges_to_local_share(vertex_shares.size());
  for (const kernels::Edge<T>& edge : edges) ++edges_to_local_share[edge.remote_index];
  std::vector<std::int32_t> edges_to_share(comm.get_size());
  const auto have_same_endpoint = [](const auto& a, const auto& b) { return a.local_index == b.local_index; };
  for (const auto vertex_edges : edges | std::views::chunk_by(have_same_endpoint)) {
    for (const kernels::Edge<T>& edge : vertex_edges) ++edges_to_share[vertex_shares[edge.remote_index]];
    for (kernels::Edge<T>& edge : vertex_edges) {
      const std::int32_t remote_share = vertex_shares[edge.remote_index];
      const std::int32_t advantage = edges_to_local_share[edge.remote_index] - edges_to_share[remote_share];
      const bool wins_tie = has_canonical_direction(comm.get_rank(), remote_share);
      if (remote_share != comm.get_rank() && advantage < (wins_tie ? 0 : 1)) edge.weight = 0;
    }
    for (const kernels::Edge<T>& edge : vertex_edges) edges_to_share[vertex_shares[edge.remote_index]] = 0;
  }
  std::erase_if(edges, [](const kernels::Edge<T>& edge) { return edge.weight == 0; });
}

}  // namespace

template <class T>
Subgraph<T> partition_edges(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
                            const Matrix<Index>& neighbour_ids, Matrix<T> weights,
                            std::span<const std::int32_t> region_indices) {
  const std::vector<std::int32_t> shares =
      assign_shares(comm, sample_partition, neighbour_ids, region_indices);
  Subgraph<T> subgraph;
  subgraph.edges = gather_incident_edges(comm, sample_partition.get_block(comm.get_rank()).first,
                                         neighbour_ids, weights, shares);
  weights = {};
  const Buffer<std::int32_t> incident_ids = compact_endpoints(subgraph.edges);
  remove_foreign_edges(
      comm,
      parallel::fetch_records<std::int32_t>(comm, shares, std::vector<Index>(std::from_range, incident_ids)),
      subgraph.edges);
  subgraph.sample_ids = compact_endpoints(subgraph.edges);
  for (std::int32_t& id : subgraph.sample_ids) id = incident_ids[id];
  return subgraph;
}

template Subgraph<float> partition_edges(const parallel::Communicator&, const parallel::Partition&,
                                         const Matrix<Index>&, Matrix<float>, std::span<const std::int32_t>);
template Subgraph<double> partition_edges(const parallel::Communicator&, const parallel::Partition&,
                                          const Matrix<Index>&, Matrix<double>,
                                          std::span<const std::int32_t>);

}  // namespace ispnmf::graph
