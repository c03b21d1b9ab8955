#pragma once

#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/observer.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::cluster {

struct CutOptions {
  Index cluster_count = 1;  ///< K, from 1 to the number of samples
  std::uint64_t seed = 0;
};

template <class T>
struct CutResult {
  std::vector<std::int32_t> clusters;  ///< 0-based, per local sample; by descending cluster size

  /// The leading eigenvectors, K x local samples, with unit-norm columns. The column of an isolated sample is
  /// zero.
  Matrix<T> embedding;

  double eigengap = 0;  ///< eigenvalue K minus eigenvalue K + 1; larger for better separated clusters

  /// Whether the graph has more than K connected components. No component is then split, and the smallest
  /// components are merged arbitrarily.
  bool is_disconnected = false;
};

/// Computes the normalized cut of Ng, Jordan and Weiss: k-means on the K leading eigenvectors of D^-1/2 W
/// D^-1/2. Column i of A has the entries weights(:, i) in the rows neighbour_ids(:, i), W = (A + A') / 2, and
/// the diagonal of D contains the column sums of W. Collective; checkpointed under "cut".
template <class T>
CutResult<T> compute_normalized_cut(const parallel::Communicator& comm,
                                    const parallel::Partition& sample_partition,
                                    const Matrix<Index>& neighbour_ids, const Matrix<T>& weights,
                                    const CutOptions& options, Observer& observer);

}  // namespace ispnmf::cluster
