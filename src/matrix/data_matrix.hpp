#pragma once

#include <optional>

#include "matrix/distributed_matrix.hpp"

namespace ispnmf::matrix {

/// The dense or sparse data matrix. Each process stores a contiguous block of samples, which may be empty.
template <class T>
class DataMatrix final : public DistributedMatrix<T> {
 public:
  /// Takes ownership of `local_block`, and computes the global sums. Collective.
  DataMatrix(const parallel::Communicator& comm, ColumnBlock<T> local_block);

  const ColumnBlock<T>& get_local_block() const { return local_block_; }

  /// Returns the sum of each feature over all samples.
  const Vector<double>& get_feature_sums() const { return feature_sums_; }

  double get_squared_norm() const override { return squared_norm_; }
  Index get_nonzero_count() const override { return nonzero_count_; }
  Moments<T> compute_moments(const MirroredMatrix<T>& h) const override;
  Moments<T> update_hals_and_compute_moments(const MirroredMatrix<T>& wt, const backend::HalsStep<T>& step,
                                             View<T> h) const override;
  double compute_residual(const MirroredMatrix<T>& wt, const MirroredMatrix<T>& h) const override;

  /// Returns the moments of the columns h_j = W'x_j - `offset`, which may be empty. Stores H in `h`, on the
  /// device, if that has rows. Collective.
  Moments<T> project_and_compute_moments(const MirroredMatrix<T>& wt, const Vector<T>& offset = {},
                                         View<T> h = {}) const;

  /// Returns W'X for the local samples.
  MirroredMatrix<T> compute_projection(const MirroredMatrix<T>& wt) const;

  /// Returns the local block on the device. The first call uploads it.
  backend::DataView<T> get_device_view() const;

 private:
  /// Sums the local moments of all processes. Collective.
  Moments<T> reduce_moments(MirroredMatrix<T> cross_product, const std::vector<double>& gram) const;

  ColumnBlock<T> local_block_;
  mutable std::optional<backend::UploadedBlock<T>> uploaded_block_;
  mutable backend::PrivateIndex row_index_;
  mutable const backend::Device* uploaded_device_ = nullptr;
  Vector<double> feature_sums_;
  double squared_norm_ = 0;
  Index nonzero_count_ = 0;
};

/// Returns the sum of |x_j - mean - W h_j|^2 over all samples. Collective.
template <class T>
double compute_centred_residual(const DataMatrix<T>& x, const Vector<double>& mean, Matrix<T> wt,
                                Matrix<T> h) {
  const Index rank = h.rows();
  wt.conservativeResize(rank + 1, Eigen::NoChange);
  h.conservativeResize(rank + 1, Eigen::NoChange);
  wt.row(rank) = mean.cast<T>();
  h.row(rank).setOnes();
  return x.compute_residual(std::move(wt), std::move(h));
}

}  // namespace ispnmf::matrix
