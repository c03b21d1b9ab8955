#include "cluster/normalized_cut.hpp"

#include <algorithm>
#include <cmath>

#include "cluster/centres.hpp"
#include "cluster/kmeans.hpp"
#include "core/random.hpp"
#include "graph/adjacency.hpp"
#include "matrix/svd.hpp"

namespace ispnmf::cluster {
namespace {

constexpr Index kExtraVectorCount = 10;
constexpr Index kMaxSubspaceIterationCount = 40;
constexpr double kResidualTolerance = 1e-5;
constexpr double kUnitEigenvalueThreshold = 1 - 1e-6;  // each connected component has eigenvalue 1

/// Computes the leading eigenvectors of H = D^-1/2 W D^-1/2 by subspace iteration with a Chebyshev filter.
/// The largest K eigenvalues are nearly equal, so a single-vector method would not find all of them.
template <class T>
class BlockEigensolver {
 public:
  BlockEigensolver(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
                   const graph::Adjacency<T>& affinity, const CutOptions& options, Observer& observer)
      : comm_(comm),
        affinity_(affinity),
        cluster_count_(options.cluster_count),
        checkpoint_scope_(observer, "cut") {
    const Range local_samples = sample_partition.get_block(comm.get_rank());
    degree_scales_ = affinity(Matrix<T>::Ones(1, local_samples.count)).transpose().unaryExpr([](T degree) {
      return degree > 0 ? 1 / std::sqrt(degree) : 0;
    });
    checkpoint_scope_.register_partitioned("vectors", eigenvectors_)
        .register_replicated("values", eigenvalues_)
        .register_replicated("residuals", residuals_);
    checkpoint_scope_.register_replicated("round", iteration_);
    if (iteration_ == 0) {
      const Random rng(options.seed, RandomStreamId::kEigenvectors);
      apply_rayleigh_ritz(Matrix<T>::NullaryExpr(
          std::min(cluster_count_ + kExtraVectorCount, sample_partition.get_total_count()),
          local_samples.count, [&](Index k, Index j) {
            return static_cast<T>(rng.draw_uniform(local_samples.first + j, k) - 0.5);
          }));
    }
    while (iteration_ < kMaxSubspaceIterationCount && !is_converged()) {
      apply_rayleigh_ritz(apply_chebyshev_filter());
      observer.report_step({++iteration_, kMaxSubspaceIterationCount});
    }
  }

  const Vector<double>& get_eigenvalues() const { return eigenvalues_; }

  /// Returns the first `vector_count` eigenvectors as rows, with the column of each sample scaled to unit
  /// norm.
  Matrix<T> compute_embedding(Index vector_count) const {
    Matrix<T> points = eigenvectors_.topRows(vector_count);
    for (Index j = 0; j < points.cols(); ++j) {
      if (degree_scales_[j] == 0) points.col(j).setZero();
      points.col(j).stableNormalize();
    }
    return points;
  }

 private:
  Matrix<T> multiply_by_affinity(const Matrix<T>& block) const {
    return affinity_(block * degree_scales_.asDiagonal()) * degree_scales_.asDiagonal();
  }

  /// Returns whether the first K Ritz pairs have converged, and also every other pair whose eigenvalue may be
  /// 1, which indicates an additional connected component.
  bool is_converged() const {
    for (Index k = 0; k < eigenvalues_.size(); ++k) {
      const bool is_required = k < cluster_count_ ||
                               (iteration_ > 0 && eigenvalues_[k] + residuals_[k] > kUnitEigenvalueThreshold);
      if (is_required && residuals_[k] > kResidualTolerance) return false;
    }
    return true;
  }

  /// Returns V p(H), where the Chebyshev polynomial p is bounded by 1 in magnitude between -1 and the minimum
  /// Ritz value. Its degree is chosen so that p(1) is about `kMaxAmplification`; with a higher degree, the
  /// rounding errors of the leading vectors would dominate the trailing vectors.
  Matrix<T> apply_chebyshev_filter() const {
    constexpr double kMaxAmplification = 1e4;
    const double damping_bound = std::clamp(eigenvalues_.minCoeff(), -0.9, 0.999);
    const auto centre = static_cast<T>((damping_bound - 1) / 2);
    const auto radius = static_cast<T>((damping_bound + 1) / 2);
    const double degree = std::min(100.0, std::acosh(kMaxAmplification) / std::acosh((1 - centre) / radius));
    Matrix<T> previous_term = eigenvectors_;
    Matrix<T> current_term = (multiply_by_affinity(previous_term) - centre * previous_term) / radius;
    for (int order = 2; order <= degree; ++order) {
      previous_term =
          (multiply_by_affinity(current_term) - centre * current_term) * (2 / radius) - previous_term;
      previous_term.swap(current_term);
    }
    return current_term;
  }

  /// Sets the eigenvector estimates to the Ritz vectors of H in the row space of `block`.
  void apply_rayleigh_ritz(const Matrix<T>& block) {
    const Matrix<T> basis = matrix::orthonormalize_rows(comm_, block);
    const Matrix<double>& double_basis = basis.template cast<double>();
    const Matrix<double> basis_product = multiply_by_affinity(basis).template cast<double>();
    const matrix::EigenDecomposition ritz_pairs = matrix::compute_eigendecomposition(
        comm_, comm_.reduce_sum(matrix::compute_product<double>(
                   double_basis, kernels::View<const double>(basis_product).get_transpose())));
    const Matrix<double> ritz_vectors =
        matrix::compute_product<double>(ritz_pairs.eigenvectors, double_basis);
    const Vector<double> squared_residuals =
        (matrix::compute_product<double>(ritz_pairs.eigenvectors, basis_product) -
         ritz_pairs.eigenvalues.asDiagonal() * ritz_vectors)
            .rowwise()
            .squaredNorm();
    eigenvectors_ = ritz_vectors.cast<T>();
    eigenvalues_ = ritz_pairs.eigenvalues;
    residuals_ = comm_.reduce_sum(squared_residuals).cwiseSqrt();
  }

  const parallel::Communicator& comm_;
  const graph::Adjacency<T>& affinity_;
  Index cluster_count_;
  Vector<T> degree_scales_;  // D^-1/2, with 0 for an isolated sample
  Matrix<T> eigenvectors_;
  Vector<double> eigenvalues_;
  Vector<double> residuals_;
  Index iteration_ = 0;
  CheckpointScope checkpoint_scope_;
};

}  // namespace

template <class T>
CutResult<T> compute_normalized_cut(const parallel::Communicator& comm,
                                    const parallel::Partition& sample_partition,
                                    const Matrix<Index>& neighbour_ids, const Matrix<T>& weights,
                                    const CutOptions& options, Observer& observer) {
  const graph::Adjacency<T> affinity(comm, sample_partition, neighbour_ids, weights);
  const BlockEigensolver<T> solver(comm, sample_partition, affinity, options, observer);
  const Vector<double>& eigenvalues = solver.get_eigenvalues();
  const Index cluster_count = options.cluster_count;
  const Index component_count = (eigenvalues.array() > kUnitEigenvalueThreshold).count();

  // With more than K connected components, any K of their eigenvectors would be an arbitrary selection, so
  // k-means receives all of them.
  const Matrix<T> points = solver.compute_embedding(std::max(cluster_count, component_count));
  const Centres<T> centres(run_kmeans(comm, points, {.cluster_count = cluster_count, .seed = options.seed},
                                      observer, "cut/kmeans"));
  return {
      centres.assign_labels(points), solver.compute_embedding(cluster_count),
      cluster_count < eigenvalues.size() ? eigenvalues[cluster_count - 1] - eigenvalues[cluster_count] : 0,
      component_count > cluster_count};
}

template CutResult<float> compute_normalized_cut(const parallel::Communicator&, const parallel::Partition&,
                                                 const Matrix<Index>&, const Matrix<float>&,
                                                 const CutOptions&, Observer&);
template CutResult<double> compute_normalized_cut(const parallel::Communicator&, const parallel::Partition&,
                                                  const Matrix<Index>&, const Matrix<double>&,
                                                  const CutOptions&, Observer&);

}  // namespace ispnmf::cluster
