#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "core/index.hpp"

namespace ispnmf::cluster {

/// Measures of agreement between clusters and classes. Each is 1 for identical partitions.
struct Scores {
  double accuracy = 0;  ///< under the optimal one-to-one matching of clusters to classes
  double nmi = 0;       ///< mutual information divided by the arithmetic mean of the two entropies
  double ari = 0;       ///< adjusted Rand index
};

/// Compares `clusters` with `classes`. Samples with a negative (unknown) class are excluded. Samples with a
/// negative cluster index form a group that matches no class.
Scores compute_scores(std::span<const std::int32_t> clusters, std::span<const std::int32_t> classes);

/// Returns the matching that defines `Scores::accuracy`, as a map from class to cluster. Pairs without a
/// common sample are omitted.
std::map<Index, Index> match_clusters(std::span<const std::int32_t> clusters,
                                      std::span<const std::int32_t> classes);

}  // namespace ispnmf::cluster
