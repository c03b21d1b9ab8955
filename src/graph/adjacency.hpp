#pragma once

#include <optional>

#include "matrix/products.hpp"
#include "parallel/transfer.hpp"

namespace ispnmf::graph {

/// The symmetric adjacency matrix W = (A + A') / 2 of a neighbour graph, as a linear operator. Each process
/// stores the columns of its local samples, and fetches the neighbours' values for each product.
template <class T>
class Adjacency {
 public:
  /// Local sample i has edges to neighbour_ids(:, i) with weights(:, i), which must be finite. Edges with a
  /// weight <= 0 are ignored. Collective.
  Adjacency(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
            const Matrix<Index>& neighbour_ids, const Matrix<T>& weights);

  /// Returns the local columns of V W, given the `local_columns` of V. Collective; 2 flops per row of V and
  /// stored entry.
  Matrix<T> operator()(const Matrix<T>& local_columns) const;

 private:
  matrix::ColumnBlock<T> columns_;   // row indices refer to the sorted list of required samples
  Buffer<Index> requested_indices_;  // the local samples that each process requires, by rank
  std::optional<parallel::RecordExchange> exchange_;
};

}  // namespace ispnmf::graph
