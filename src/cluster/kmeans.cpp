#include "cluster/kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/centres.hpp"
#include "core/grouping.hpp"
#include "core/random.hpp"

namespace ispnmf::cluster {
namespace {

constexpr Index kPointGrainSize = 8 * matrix::kTileSize;

/// Returns the points at the given `fractions` of the cumulative sum of `weights`, taken in global index
/// order.
template <class T>
Matrix<T> draw_points(const parallel::Communicator& comm, const Matrix<T>& points, Vector<double> weights,
                      const std::vector<double>& fractions) {
  if (!comm.reduce_any((weights.array() > 0).any())) weights.setOnes();
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  std::vector<double> cumulative_weights =
      comm.all_gather(weights.size() > 0 ? weights[weights.size() - 1] : 0.0);
  std::partial_sum(cumulative_weights.begin(), cumulative_weights.end(), cumulative_weights.begin());
  const double weight_offset = comm.is_root() ? 0 : cumulative_weights[comm.get_rank() - 1];

  Matrix<T> drawn_points = Matrix<T>::Zero(points.rows(), std::ssize(fractions));
  for (Index c = 0; c < drawn_points.cols(); ++c) {
    const double target_weight = fractions[c] * cumulative_weights.back();
    if (std::ranges::lower_bound(cumulative_weights, target_weight) - cumulative_weights.begin() !=
        comm.get_rank())
      continue;
    drawn_points.col(c) =
        points.col(std::lower_bound(weights.begin(), weights.end() - 1, target_weight - weight_offset) -
                   weights.begin());
  }
  return comm.reduce_sum(std::move(drawn_points));
}

/// Initializes the centres by greedy k-means++: each step draws several candidates with probability
/// proportional to their squared distance from the current centres, and selects the one that minimizes the
/// inertia.
template <class T>
Matrix<T> seed_centres(const parallel::Communicator& comm, const Matrix<T>& points,
                       const KMeansOptions& options, Index restart_index) {
  const Random rng(options.seed, RandomStreamId::kCentres);
  const auto candidate_count = 2 + static_cast<Index>(std::log(options.cluster_count));
  Matrix<T> centres(points.rows(), options.cluster_count);
  Vector<double> min_distances = Vector<double>::Ones(points.cols());
  Matrix<T> candidate_distances(candidate_count, points.cols());
  for (Index c = 0; c < options.cluster_count; ++c) {
    std::vector<double> fractions(candidate_count);
    for (Index t = 0; t < candidate_count; ++t)
      fractions[t] = rng.draw_uniform(restart_index, c == 0 ? 0 : c * candidate_count + t);
    const Matrix<T> candidates = draw_points(comm, points, min_distances, fractions);
    const Centres<T> packed_centres(candidates);
    const Vector<double> inertia =
        comm.reduce_sum(parallel::run_parallel_reduce(points.cols(), kPointGrainSize, [&](Range point_range) {
          Vector<double> sums = Vector<double>::Zero(candidate_count);
          packed_centres.compute_distances(points, point_range, [&](Index j, const auto& distances) {
            for (Index t = 0; t < candidate_count; ++t) {
              candidate_distances(t, j) =
                  c == 0 ? distances[t] : std::min(distances[t], static_cast<T>(min_distances[j]));
              sums[t] += candidate_distances(t, j);
            }
          });
          return sums;
        }));
    // Two adjacent outliers have mathematically equal inertia. The tolerance makes the selection independent
    // of rounding errors.
    Index best_candidate_index = 0;
    while (inertia[best_candidate_index] > inertia.minCoeff() * (1 + 1e-9)) ++best_candidate_index;
    centres.col(c) = candidates.col(best_candidate_index);
    min_distances = candidate_distances.row(best_candidate_index).template cast<double>();
  }
  return centres;
}

struct LloydIterationResult {
  double inertia;
  Vector<double> cluster_sizes;
};

/// Runs one Lloyd iteration: sets each centre to the mean of its points. The centre of an empty cluster is
/// unchanged.
template <class T>
LloydIterationResult update_centres(const parallel::Communicator& comm, const Matrix<T>& points,
                                    Matrix<T>& centres) {
  const Index dimension = points.rows();
  const Centres<T> packed_centres(centres);
  // The column of each cluster contains the sum of its points, the point count, and the inertia, in that
  // order.
  const Matrix<double> totals =
      comm.reduce_sum(parallel::run_parallel_reduce(points.cols(), kPointGrainSize, [&](Range point_range) {
        Matrix<double> sums = Matrix<double>::Zero(dimension + 2, centres.cols());
        packed_centres.find_nearest_centres(points, point_range, [&](Index j, Index c, T distance) {
          double* cluster_sums = &sums(0, c);
          for (Index k = 0; k < dimension; ++k) cluster_sums[k] += points(k, j);
          cluster_sums[dimension] += 1;
          cluster_sums[dimension + 1] += distance;
        });
        return sums;
      }));
  for (Index c = 0; c < centres.cols(); ++c) {
    if (totals(dimension, c) > 0)
      centres.col(c) = (totals.col(c).head(dimension) / totals(dimension, c)).cast<T>();
  }
  return {totals.row(dimension + 1).sum(), totals.row(dimension)};
}

}  // namespace

template <class T>
Matrix<T> run_kmeans(const parallel::Communicator& comm, const Matrix<T>& points,
                     const KMeansOptions& options, Observer& observer, const std::string& checkpoint_name) {
  Matrix<T> best_centres;
  Matrix<T> centres;
  double best_inertia = HUGE_VAL;
  double inertia = HUGE_VAL;
  Index restart_index = 0;
  Index iteration_count = 0;
  CheckpointScope checkpoint_scope(observer, checkpoint_name);
  checkpoint_scope.register_replicated("best", best_centres)
      .register_replicated("best_inertia", best_inertia)
      .register_replicated("restart", restart_index);
  checkpoint_scope.register_replicated("centres", centres)
      .register_replicated("inertia", inertia)
      .register_replicated("passes", iteration_count);

  while (restart_index < options.restart_count) {
    if (iteration_count == 0) centres = seed_centres(comm, points, options, restart_index);
    const LloydIterationResult iteration_result = update_centres(comm, points, centres);
    const bool is_converged =
        iteration_count > 0 && iteration_result.inertia >= inertia * (1 - options.tolerance);
    inertia = iteration_result.inertia;
    if (++iteration_count == options.max_iteration_count || is_converged) {
      // Restarts that converge to the same partition differ only by rounding, so the tolerance retains the
      // first.
      if (restart_index == 0 || inertia < best_inertia * (1 - 1e-6)) {
        best_centres = centres(Eigen::indexing::all, sort_indices_descending(iteration_result.cluster_sizes));
        best_inertia = inertia;
      }
      ++restart_index;
      iteration_count = 0;
    }
    observer.report_step({restart_index, options.restart_count});
  }
  return best_centres;
}

template Matrix<float> run_kmeans(const parallel::Communicator&, const Matrix<float>&, const KMeansOptions&,
                                  Observer&, const std::string&);
template Matrix<double> run_kmeans(const parallel::Communicator&, const Matrix<double>&, const KMeansOptions&,
                                   Observer&, const std::string&);

}  // namespace ispnmf::cluster
