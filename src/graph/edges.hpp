#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/device_buffer.hpp"
#include "core/dense.hpp"
#include "graph/halo.hpp"

namespace ispnmf::graph {

enum class EdgeLayout {
  kRing,  ///< an edge is on the process that has both endpoints at a step of `parallel::reduce_block_pairs`
  kHalo,  ///< see `partition_edges`; there is one step, within the block of the halo's samples
};

/// An undirected weighted graph on the samples. Each edge is stored once, and is indexed by step.
///
/// Within a step, both blocks are divided into one chunk per worker. In round t, worker w processes the edges
/// between local chunk w and remote chunk w + t, so no two workers write to the same sample.
template <class T>
class EdgeSet {
 public:
  using Edge = kernels::Edge<T>;

  EdgeSet() = default;

  /// Local sample i has edges to neighbour_ids(:, i) with weights(:, i). The weight of an undirected edge is
  /// `scale` times the sum over both directions. Edges are sorted by the
  /// `region_indices` of the local samples, which improves cache locality. Collective.
  EdgeSet(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
          const Matrix<Index>& neighbour_ids, Matrix<T> weights, double scale,
          std::span<const std::int32_t> region_indices, EdgeLayout layout);

  /// Returns null for EdgeLayout::kRing.
  const Halo* get_halo() const { return halo_ ? &*halo_ : nullptr; }

  /// Returns the edges of `step`, on the device. Within a bucket, edges with the same local endpoint are
  /// contiguous.
  backend::EdgeList<T> get_edges(int step) const {
    const StepEdges& step_edges = step_edges_[step];
    return {step_edges.uploaded_edges.get_data(),
            std::ssize(step_edges.edges),
            step_edges.buckets,
            worker_count_,
            step == 0,
            step_edges.endpoint_index.get()};
  }

  /// Returns the sum of weight log(weight) over the edges of all processes.
  double get_weight_log_sum() const { return weight_log_sum_; }

 private:
  struct StepEdges {
    Buffer<Edge> edges;
    std::vector<Range> buckets;
    backend::UploadedArray<Edge> uploaded_edges = {};
    backend::PrivateIndex endpoint_index = {};
  };

  void assign_to_ring(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
                      const Matrix<Index>& neighbour_ids, Matrix<T> weights,
                      std::span<const Index> traversal_order);
  void add_step(Buffer<Edge> directed_edges, std::span<const Index> traversal_order,
                Index remote_sample_count);
  StepEdges build_step_edges(Buffer<Edge> directed_edges, std::span<const Index> traversal_order,
                             Index remote_sample_count) const;

  std::optional<Halo> halo_;
  int worker_count_ = 1;
  std::vector<StepEdges> step_edges_;
  double weight_log_sum_ = 0;
};

}  // namespace ispnmf::graph
