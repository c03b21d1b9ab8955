#pragma once

#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/observer.hpp"
#include "ispnmf/options.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::cluster {

/// The maximum cluster count for linkage and normalized cuts, whose memory is proportional to clusters^2 and
/// to clusters x samples, respectively.
inline constexpr Index kMaxLinkageClusterCount = 1024;

template <class T>
struct Clustering {
  std::vector<std::int32_t> clusters;   ///< 0-based, per local point; by descending size or by component
  Matrix<T> centres;                    ///< the cluster means; empty for Clusterer::kStrongest
  Clusterer method = Clusterer::kAuto;  ///< the method that produced the clusters
};

/// Returns the row index of the maximum of each column of `h`, the standard cluster assignment for NMF.
template <class T>
std::vector<std::int32_t> find_strongest_components(const Matrix<T>& h) {
  std::vector<std::int32_t> component_indices(h.cols());
  for (Index j = 0; j < h.cols(); ++j) h.col(j).maxCoeff(&component_indices[j]);
  return component_indices;
}

/// Clusters the distributed `points` into `cluster_count` clusters, or selects the count if it is
/// kAutoClusters: by modularity with a positive `resolution`, else by silhouette. Returns fewer clusters if
/// there are too few distinct points. Collective and resumable.
template <class T>
Clustering<T> find_clusters(const parallel::Communicator& comm, const Matrix<T>& points, Index cluster_count,
                            Clusterer method, std::uint64_t seed, Observer& observer, double resolution = 0);

}  // namespace ispnmf::cluster
