#pragma once

#include "backend/factors.hpp"
#include "matrix/products.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::matrix {

/// The statistics of H that the W update requires, summed over all samples.
template <class T>
struct Moments {
  MirroredMatrix<T> cross_product;  ///< the columns of H X' for the local features
  Matrix<double> gram;              ///< H H'
};

/// The solvers' interface to an m x n matrix X whose columns are partitioned across processes.
template <class T>
class DistributedMatrix {
 public:
  virtual ~DistributedMatrix() = default;

  const parallel::Communicator& get_comm() const { return *comm_; }
  Index get_feature_count() const { return feature_partition_.get_total_count(); }
  Index get_sample_count() const { return sample_partition_.get_total_count(); }
  const parallel::Partition& get_sample_partition() const { return sample_partition_; }
  Range get_local_samples() const { return sample_partition_.get_block(comm_->get_rank()); }

  /// W is replicated, but each process updates only a block of its rows.
  const parallel::Partition& get_feature_partition() const { return feature_partition_; }
  Range get_local_features() const { return feature_partition_.get_block(comm_->get_rank()); }

  /// Sums the r x m matrix `feature_columns` over all processes, and retains only the columns of the local
  /// features. Collective.
  void reduce_scatter_features(MirroredMatrix<T>& feature_columns) const {
    if (comm_->get_size() == 1) return;
    comm_->reduce_scatter(feature_columns.modify_on_host(), feature_partition_);
    feature_columns.modify_on_host().conservativeResize(Eigen::NoChange, get_local_features().count);
  }

  /// Completes `wt`, of which each process has updated the columns of its local features. Collective.
  void all_gather_features(MirroredMatrix<T>& wt) const {
    if (comm_->get_size() > 1) comm_->all_gather_columns(wt.modify_on_host(), feature_partition_);
  }

  virtual double get_squared_norm() const = 0;

  /// Returns the number of multiply-adds in a matrix-vector product, excluding stored zeros.
  virtual Index get_nonzero_count() const = 0;

  /// Returns the moments of `h`. Collective.
  virtual Moments<T> compute_moments(const MirroredMatrix<T>& h) const = 0;

  /// Writes the result of `step` to `h` on the device, and returns its moments. Their `gram` has only
  /// the terms of the local samples, and the caller sums it. Collective.
  virtual Moments<T> update_hals_and_compute_moments(const MirroredMatrix<T>& wt,
                                                     const backend::HalsStep<T>& step, View<T> h) const = 0;

  /// Returns |X - W H|^2, which is accurate even if the residual is near zero. Collective.
  virtual double compute_residual(const MirroredMatrix<T>& wt, const MirroredMatrix<T>& h) const = 0;

 protected:
  DistributedMatrix(const parallel::Communicator& comm, Index feature_count, Index local_sample_count)
      : comm_(&comm),
        feature_partition_(parallel::Partition::make_even_partition(feature_count, comm.get_size())),
        sample_partition_(comm.gather_partition(local_sample_count)) {}

 private:
  const parallel::Communicator* comm_;
  parallel::Partition feature_partition_;
  parallel::Partition sample_partition_;
};

/// Returns W'W for the replicated `wt`. Each process computes the terms of its local features. Collective.
template <class T>
Matrix<double> compute_distributed_gram(const DistributedMatrix<T>& x, const MirroredMatrix<T>& wt) {
  return x.get_comm().reduce_sum(
      backend::compute_gram(wt.read_on_device().slice_columns(x.get_local_features())));
}

}  // namespace ispnmf::matrix
