#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/dense.hpp"
#include "core/observer.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::cluster {

struct KMeansOptions {
  Index cluster_count = 1;
  Index restart_count = 10;
  Index max_iteration_count = 100;
  double tolerance = 1e-5;  ///< a restart stops when the relative decrease of the inertia is below this
  std::uint64_t seed = 0;
};

/// Runs Lloyd's algorithm with greedy k-means++ initialization on the distributed `points`. Returns the
/// centres of the restart with the minimum inertia, in descending order of cluster size. Collective;
/// checkpointed under `checkpoint_name`.
template <class T>
Matrix<T> run_kmeans(const parallel::Communicator& comm, const Matrix<T>& points,
                     const KMeansOptions& options, Observer& observer, const std::string& checkpoint_name);

}  // namespace ispnmf::cluster
