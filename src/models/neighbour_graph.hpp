#pragma once

#include "core/batches.hpp"
#include "graph/edges.hpp"
#include "graph/neighbours.hpp"
#include "ispnmf/options.hpp"

namespace ispnmf::models {

/// The neighbour graph of the samples. If the options have a perplexity, the edge weights are P. Otherwise
/// each sample contributes 1 / 2k to each of its k nearest neighbours, so its edge weights sum to 1 on
/// average. With batches or --neighbour-pcs, distances are between the directions of the samples' principal
/// components, from which the shifts between the batches are removed.
template <class T>
class NeighbourGraph {
 public:
  /// `options` must be resolved. Restores the neighbours if a checkpoint contains them. Collective.
  NeighbourGraph(const matrix::DataMatrix<T>& x, const FitOptions& options, Observer& observer,
                 SampleBatches batches = {});

  /// Finds the neighbours, unless they were restored, and builds the edges. Collective.
  void build_edges();

  const graph::EdgeSet<T>& get_edges() const { return edges_; }
  double get_recall() const { return recall_; }

  /// Returns the number of batches whose shift was not, or not fully, removed.
  Index get_unaligned_batch_count() const { return unaligned_batch_count_; }

 private:
  void search_neighbours(Index k);
  void search_points(const matrix::DataMatrix<T>& points, Index k);

  const matrix::DataMatrix<T>& x_;
  SampleBatches batches_;
  const FitOptions& options_;
  Observer& observer_;
  graph::Neighbours<T> neighbours_;
  Matrix<std::int32_t> regions_;
  double recall_ = 1;
  Index unaligned_batch_count_ = 0;
  graph::EdgeSet<T> edges_;
  CheckpointScope recall_scope_;
  CheckpointScope graph_scope_;
};

}  // namespace ispnmf::models
