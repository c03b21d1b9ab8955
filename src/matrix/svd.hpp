#pragma once

#include <cstdint>
#include <string>

#include "core/observer.hpp"
#include "matrix/data_matrix.hpp"
#include "matrix/symmetric_eigen.hpp"

namespace ispnmf::matrix {

/// Returns the eigendecomposition of `symmetric_matrix`. The root process computes it for all, because
/// eigenvector signs could differ between CPUs. Collective.
EigenDecomposition compute_eigendecomposition(const parallel::Communicator& comm,
                                              const Matrix<double>& symmetric_matrix);

/// Orthonormalizes the rows of a column-partitioned matrix, and returns the local columns of the result. Uses
/// the Gram matrix in double precision; rows beyond the numerical rank are set to zero. Collective.
template <class T>
Matrix<T> orthonormalize_rows(const parallel::Communicator& comm, const Matrix<T>& local_columns);

/// Like `orthonormalize_rows`, for `local_columns` that correspond to the local features of `x`. Returns all
/// columns on every process. Collective.
template <class T>
Matrix<T> orthonormalize_and_gather_rows(const DistributedMatrix<T>& x, const Matrix<T>& local_columns);

struct SketchOptions {
  Index dimension = 1;
  Index power_iteration_count = 2;
  std::uint64_t seed = 0;
};

/// Returns a replicated matrix whose orthonormal rows approximately span the leading left singular vectors of
/// X, computed by randomized subspace iteration. Rows beyond the rank of X are zero. Collective; checkpointed
/// under `checkpoint_name`.
template <class T>
Matrix<T> compute_leading_subspace(const DataMatrix<T>& x, const SketchOptions& options, Observer& observer,
                                   const std::string& checkpoint_name);

/// The projection U U'X of X onto a subspace of dimension k, stored as its singular value decomposition. A
/// matrix-vector product costs (m + n) k instead of m n.
template <class T>
class LowRankMatrix final : public DistributedMatrix<T> {
 public:
  /// Projects `x` onto the span of the orthonormal rows of `subspace`. Collective.
  LowRankMatrix(const DataMatrix<T>& x, const Matrix<T>& subspace);

  /// Returns U', whose rows are the left singular vectors in descending order of singular value.
  const Matrix<T>& get_basis() const { return basis_.read_on_host(); }

  /// Returns U'X for the local samples.
  View<const T> get_coordinates() const { return coordinates_.read_on_host(); }

  double get_squared_norm() const override { return squared_norm_; }
  Index get_nonzero_count() const override {
    return basis_.get_row_count() * (this->get_feature_count() + this->get_sample_count());
  }
  Moments<T> compute_moments(const MirroredMatrix<T>& h) const override;
  Moments<T> update_hals_and_compute_moments(const MirroredMatrix<T>& wt, const backend::HalsStep<T>& step,
                                             View<T> h) const override;
  double compute_residual(const MirroredMatrix<T>& wt, const MirroredMatrix<T>& h) const override;

 private:
  /// Returns W'U. Collective.
  MirroredMatrix<T> project_onto_basis(const MirroredMatrix<T>& wt) const;

  /// Returns U'X as a dense block on the device.
  backend::DataView<T> get_coordinate_block() const;

  /// Returns H X' for the local features, given the local terms of H X'U. Collective.
  MirroredMatrix<T> expand_cross_product(MirroredMatrix<T> local_product) const;

  MirroredMatrix<T> basis_;
  MirroredMatrix<T> coordinates_;
  MirroredBuffer<Index> column_offsets_;  // of `coordinates_`
  double squared_norm_ = 0;
};

}  // namespace ispnmf::matrix
