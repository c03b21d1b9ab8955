#include "graph/edges.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "graph/edge_partition.hpp"
#include "graph/undirected_edges.hpp"
#include "parallel/threads.hpp"
#include "parallel/transfer.hpp"

namespace ispnmf::graph {
namespace {

/// Edges below this weight are dropped: their contribution is negligible, and they would produce slow
/// subnormal products.
constexpr double kMinEdgeWeight = 1e-18;

/// The ring step at which both endpoints of an edge are on one process, and whether that process is this one.
struct EdgeAssignment {
  int step;
  bool is_local;
};

/// Assigns edge (i, j) to a ring step and a process. If the processes of both endpoints have both blocks at
/// that step, the parity of i + j selects one, which balances the load.
EdgeAssignment assign_edge(const parallel::Communicator& comm, int remote_rank, Index i, Index j) {
  const int rank_offset = (comm.get_rank() - remote_rank + comm.get_size()) % comm.get_size();
  const int step = std::min(rank_offset, comm.get_size() - rank_offset);
  const bool is_visible_to_both = rank_offset == 0 || 2 * rank_offset == comm.get_size();
  return {step, is_visible_to_both ? has_canonical_direction(i, j) : rank_offset == step};
}

std::vector<Index> sort_by_region(std::span<const std::int32_t> region_indices) {
  const Grouping grouping(region_indices, region_indices.empty() ? 0 : std::ranges::max(region_indices) + 1);
  return {std::from_range, grouping.get_sorted_indices()};
}

}  // namespace

template <class T>
EdgeSet<T>::EdgeSet(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
                    const Matrix<Index>& neighbour_ids, Matrix<T> weights, double scale,
                    std::span<const std::int32_t> region_indices, EdgeLayout layout)
    : worker_count_(parallel::compute_worker_count(neighbour_ids.size(), 4096)) {
  for (T& weight : weights.reshaped()) weight = weight < kMinEdgeWeight ? 0 : static_cast<T>(weight * scale);
  if (layout == EdgeLayout::kRing) {
    assign_to_ring(comm, sample_partition, neighbour_ids, std::move(weights), sort_by_region(region_indices));
  } else {
    Subgraph<T> subgraph =
        partition_edges(comm, sample_partition, neighbour_ids, std::move(weights), region_indices);
    const Buffer<std::int32_t> vertex_regions =
        halo_.emplace(comm, sample_partition, std::move(subgraph.sample_ids))
            .template fetch_columns<std::int32_t>(
                {region_indices.data(), 1, std::ssize(region_indices), 1, 1});
    add_step(std::move(subgraph.edges), sort_by_region(vertex_regions), std::ssize(vertex_regions));
  }
  for (const StepEdges& step_edges : step_edges_) {
    for (const Edge& edge : step_edges.edges) weight_log_sum_ += double{edge.weight} * std::log(edge.weight);
  }
  weight_log_sum_ = comm.reduce_sum(weight_log_sum_);
}

template <class T>
void EdgeSet<T>::add_step(Buffer<Edge> directed_edges, std::span<const Index> traversal_order,
                          Index remote_sample_count) {
  StepEdges& step_edges = step_edges_.emplace_back(
      build_step_edges(std::move(directed_edges), traversal_order, remote_sample_count));
  step_edges.uploaded_edges = backend::UploadedArray(step_edges.edges);
  step_edges.endpoint_index = backend::get_operations<T>().build_endpoint_index(
      get_edges(static_cast<int>(step_edges_.size()) - 1), std::ssize(traversal_order), remote_sample_count);
}

template <class T>
void EdgeSet<T>::assign_to_ring(const parallel::Communicator& comm,
                                const parallel::Partition& sample_partition,
                                const Matrix<Index>& neighbour_ids, Matrix<T> weights,
                                std::span<const Index> traversal_order) {
  const int step_count = comm.get_size() / 2 + 1;
  const Range local_samples = sample_partition.get_block(comm.get_rank());
  const auto for_each_edge = [&](const auto& visit_edge) {
    for (Index i = 0; i < neighbour_ids.cols(); ++i) {
      for (Index e = 0; e < neighbour_ids.rows(); ++e) {
        if (weights(e, i) == 0) continue;
        const int remote_rank = sample_partition.find_owner(neighbour_ids(e, i));
        const EdgeAssignment assignment =
            assign_edge(comm, remote_rank, local_samples.first + i, neighbour_ids(e, i));
        Edge edge{
            static_cast<std::int32_t>(i),
            static_cast<std::int32_t>(neighbour_ids(e, i) - sample_partition.get_block(remote_rank).first),
            weights(e, i)};
        if (!assignment.is_local) std::swap(edge.local_index, edge.remote_index);
        visit_edge(
            assignment.is_local || assignment.step == 0 ? assignment.step : step_count + assignment.step,
            edge);
      }
    }
  };

  // Lists [0, step_count) are stored locally; list step_count + s is sent to MPI rank (rank + s) mod size.
  std::vector<Index> list_sizes(2 * step_count);
  for_each_edge([&](int list_index, const Edge&) { ++list_sizes[list_index]; });
  std::vector<Index> send_counts(comm.get_size());
  for (int step = 1; step < step_count; ++step)
    send_counts[comm.get_neighbour_rank(step)] = list_sizes[step_count + step];
  const std::vector<Index> receive_counts = comm.exchange_counts(send_counts);
  std::vector<Buffer<Edge>> edge_lists(2 * step_count);
  for (int list_index = 0; list_index < 2 * step_count; ++list_index) {
    edge_lists[list_index].reserve(
        list_sizes[list_index] +
        (list_index < step_count ? receive_counts[comm.get_neighbour_rank(-list_index)] : 0));
  }
  for_each_edge([&](int list_index, const Edge& edge) { edge_lists[list_index].push_back(edge); });
  weights = {};

  for (int step = 0; step < step_count; ++step) {
    const int source_rank = comm.get_neighbour_rank(-step);
    edge_lists[step].resize(list_sizes[step] + receive_counts[source_rank]);
    parallel::MessageBatch transfer(comm);
    transfer.post_receive(std::span(edge_lists[step]).subspan(list_sizes[step]), source_rank);
    transfer.post_send(edge_lists[step_count + step], comm.get_neighbour_rank(step));
    transfer.wait_for_requests();
    edge_lists[step_count + step] = Buffer<Edge>();
    add_step(std::move(edge_lists[step]), traversal_order, sample_partition.get_block(source_rank).count);
  }
}

template <class T>
EdgeSet<T>::StepEdges EdgeSet<T>::build_step_edges(Buffer<Edge> directed_edges,
                                                   std::span<const Index> traversal_order,
                                                   Index remote_sample_count) const {
  // For sorting, each local endpoint is temporarily replaced by its index in `traversal_order`.
  std::vector<std::int32_t> traversal_indices(traversal_order.size());
  for (std::size_t s = 0; s < traversal_order.size(); ++s)
    traversal_indices[traversal_order[s]] = static_cast<std::int32_t>(s);
  for (Edge& edge : directed_edges) edge.local_index = traversal_indices[edge.local_index];

  const auto local_chunk_size = static_cast<std::int32_t>(traversal_order.size() / worker_count_ + 1);
  const auto remote_chunk_size = static_cast<std::int32_t>(remote_sample_count / worker_count_ + 1);
  const auto compute_bucket_index = [&](const Edge& edge) {
    const int worker_index = edge.local_index / local_chunk_size;
    return (edge.remote_index / remote_chunk_size - worker_index + worker_count_) % worker_count_ *
               worker_count_ +
           worker_index;
  };
  StepEdges step_edges{{}, std::vector<Range>(worker_count_ * worker_count_)};
  if (worker_count_ == 1) {
    step_edges.buckets[0].count = std::ssize(directed_edges);
  } else {
    for (const Edge& edge : directed_edges) ++step_edges.buckets[compute_bucket_index(edge)].count;
    Index offset = 0;
    for (Range& bucket : step_edges.buckets) bucket = {std::exchange(offset, offset + bucket.count), 0};
    Buffer<Edge> sorted_edges(directed_edges.size());
    for (const Edge& edge : directed_edges) {
      Range& bucket = step_edges.buckets[compute_bucket_index(edge)];
      sorted_edges[bucket.first + bucket.count++] = edge;
    }
    directed_edges = std::move(sorted_edges);
  }

  parallel::run_workers(worker_count_, [&](int worker_index) {
    for (int round_index = 0; round_index < worker_count_; ++round_index) {
      Range& bucket = step_edges.buckets[round_index * worker_count_ + worker_index];
      bucket.count = merge_directions(std::span(directed_edges).subspan(bucket.first, bucket.count));
    }
  });
  Index total_edge_count = 0;
  for (const Range& bucket : step_edges.buckets) total_edge_count += bucket.count;
  step_edges.edges.reserve(total_edge_count);
  for (Range& bucket : step_edges.buckets) {
    const Edge* offset = directed_edges.data() + std::exchange(bucket.first, std::ssize(step_edges.edges));
    step_edges.edges.insert(step_edges.edges.end(), offset, offset + bucket.count);
  }
  for (Edge& edge : step_edges.edges)
    edge.local_index = static_cast<std::int32_t>(traversal_order[edge.local_index]);
  return step_edges;
}

template class EdgeSet<float>;
template class EdgeSet<double>;

}  // namespace ispnmf::graph
