#include "models/subspace/ssc.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "matrix/svd.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::subspace {
namespace {

using matrix::View;

template <class T>
Matrix<T> gather_dense_samples(const matrix::DataMatrix<T>& x) {
  Matrix<T> global_x = Matrix<T>::Zero(x.get_feature_count(), x.get_sample_count());
  for (Index j = 0; j < x.get_local_samples().count; ++j)
    x.get_local_block().for_each_entry(j, [&](Index feature_index, T value) {
      global_x(feature_index, x.get_local_samples().first + j) = value;
    });
  x.get_comm().all_gather_columns(global_x, x.get_sample_partition());
  return global_x;
}

/// Returns (h I + X'X)^-1 X', which equals X'(h I + X X')^-1. The smaller of the two matrices is inverted.
/// Collective.
Matrix<double> compute_ridge_inverse(const parallel::Communicator& comm, View<const double> x, double h) {
  if (x.row_count < x.column_count) return compute_ridge_inverse(comm, x.get_transpose(), h).transpose();
  const matrix::EigenDecomposition eigendecomposition =
      matrix::compute_eigendecomposition(comm, matrix::compute_gram<double>(x.get_transpose()));
  const Matrix<double> scaled_eigenvectors =
      (eigendecomposition.eigenvalues.array().max(0) + h).inverse().matrix().asDiagonal() *
      eigendecomposition.eigenvectors;
  return matrix::compute_product<double>(
      matrix::compute_product<double>(View<const double>(eigendecomposition.eigenvectors).get_transpose(),
                                      scaled_eigenvectors),
      x.get_transpose());
}

/// ADMM for: minimize |C|_1 + |F|_1 subject to X = X A + B / g, A = C, B = F and diag C = 0, so that E = F /
/// g. L1, L2 and L3 are the multipliers of the three constraints divided by their penalties, which are m1 for
/// the first and m2 for the others. An iteration costs 6 m n flops per sample.
template <class T>
class SparseAdmm final : public optimize::Solver {
 public:
  SparseAdmm(const matrix::DataMatrix<T>& x, double alpha, Observer& observer)
      : data_(x), local_samples_(x.get_local_samples()), checkpoint_scope_(observer, "ssc") {
    const Matrix<T> global_x = gather_dense_samples(x);
    x_ = kernels::make_padded_copy<T>(global_x);
    g_ = static_cast<T>(alpha) / global_x.colwise().template lpNorm<1>().maxCoeff();
    threshold_ = static_cast<T>(1 / alpha);
    h_ = compute_min_correlation(global_x) + 1 / (g_ * g_);  // m2 / m1 + 1 / g^2, with m2 = alpha
    const Matrix<double>& double_x = global_x.template cast<double>();
    k_ = kernels::make_padded_copy<T>(
        Matrix<T>(compute_ridge_inverse(x.get_comm(), double_x, h_).template cast<T>()));

    c_ = l2_ = Matrix<T>::Zero(x.get_sample_count(), local_samples_.count);
    f_ = l1_ = l3_ = Matrix<T>::Zero(x.get_feature_count(), local_samples_.count);
    checkpoint_scope_.register_partitioned("C", c_)
        .register_partitioned("F", f_)
        .register_partitioned("L1", l1_)
        .register_partitioned("L2", l2_)
        .register_partitioned("L3", l3_);
  }

  optimize::IterationSummary run_iteration(Index /*iteration*/) override {
    const IterationTotals totals =
        parallel::run_parallel_reduce(local_samples_.count, kTileWidth, [&](Range column_range) {
          IterationTotals sums;
          for (Index first_column_index = column_range.first; first_column_index < column_range.end();
               first_column_index += kTileWidth)
            sums += update_tile(column_range.get_subrange(first_column_index, kTileWidth));
          return sums;
        });
    const parallel::Communicator& comm = data_.get_comm();
    return {.objective = comm.reduce_sum(totals.objective),
            .relative_error = std::sqrt(comm.reduce_sum(totals.squared_error) / data_.get_squared_norm()),
            .residual = comm.reduce_max(totals.residual)};
  }

  SparseRepresentation<T> release_result() && {
    Matrix<double> errors(1, local_samples_.count);
    for (Index j = 0; j < local_samples_.count; ++j)
      errors(j) = f_.col(j).norm() / (g_ * compute_sample_norm(j));
    return {std::move(c_), errors};
  }

 private:
  static constexpr Index kTileWidth = matrix::kTileSize;
  using ValueArray = Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic>;

  struct IterationTotals {
    double objective = 0;
    double squared_error = 0;  // |X - X A|^2
    double residual = 0;       // the maximum over the samples

    void operator+=(const IterationTotals& other) {
      *this = {objective + other.objective, squared_error + other.squared_error,
               std::max(residual, other.residual)};
    }
  };

  T compute_sample_norm(Index j) const {
    return std::max<T>(data_.get_local_block().get_column_values(j).norm(), 1e-18);
  }

  /// Returns alpha / m1: the minimum over the samples of the largest inner product with another column of [X,
  /// I / g].
  T compute_min_correlation(const Matrix<T>& global_x) const {
    Matrix<T> products =
        matrix::compute_product<T>(View<const T>(global_x).get_transpose(), data_.get_local_block());
    T min_correlation = std::numeric_limits<T>::max();
    for (Index j = 0; j < local_samples_.count; ++j) {
      products(local_samples_.first + j, j) =
          global_x.col(local_samples_.first + j).cwiseAbs().maxCoeff() / g_;
      min_correlation = std::min(min_correlation, products.col(j).cwiseAbs().maxCoeff());
    }
    return -data_.get_comm().reduce_max(-min_correlation);
  }

  static ValueArray multiply_padded(const kernels::PaddedMatrix<T>& left_operand,
                                    const ValueArray& right_operand) {
    kernels::PaddedMatrix<T> product(left_operand.get_view().row_count, right_operand.cols());
    kernels::get_active_kernels<T>().multiply_dense(left_operand.get_view(), right_operand,
                                                    product.get_view(), kernels::OutputMode::kOverwrite);
    return matrix::map_to_eigen(product.get_view());
  }

  /// Applies soft thresholding: Z = soft(A + L), and then L += A - Z, for the sparse variable Z and its
  /// multiplier L.
  void apply_soft_threshold(const ValueArray& dense_variable, Range tile_range, Matrix<T>& sparse_variable,
                            Matrix<T>& multiplier) const {
    auto shifted_variable = slice_columns(multiplier, tile_range).array();
    shifted_variable += dense_variable;
    slice_columns(sparse_variable, tile_range) =
        shifted_variable - shifted_variable.max(-threshold_).min(threshold_);
    shifted_variable -= slice_columns(sparse_variable, tile_range).array();
  }

  IterationTotals update_tile(Range tile_range) {
    const auto x = matrix::map_to_eigen(x_.get_view().slice_columns(
                                            {local_samples_.first + tile_range.first, tile_range.count}))
                       .array();
    // Solve the least-squares step for A and B as a correction to their targets, C - L2 and F - L3.
    ValueArray a = slice_columns(c_, tile_range) - slice_columns(l2_, tile_range);
    ValueArray b = slice_columns(f_, tile_range) - slice_columns(l3_, tile_range);
    ValueArray reconstruction_error = x - multiply_padded(x_, a);
    const ValueArray target = reconstruction_error + slice_columns(l1_, tile_range).array() - b / g_;
    const ValueArray correction = multiply_padded(k_, target);
    const ValueArray reconstructed_correction = multiply_padded(x_, correction);
    a += correction;
    b += (target - reconstructed_correction) / (h_ * g_);
    reconstruction_error -= reconstructed_correction;
    for (Index j = 0; j < tile_range.count; ++j)
      reconstruction_error.col(j) +=
          std::exchange(a(local_samples_.first + tile_range.first + j, j), 0) * x.col(j);

    apply_soft_threshold(a, tile_range, c_, l2_);
    apply_soft_threshold(b, tile_range, f_, l3_);
    const ValueArray residual = reconstruction_error - b / g_;
    slice_columns(l1_, tile_range) += residual.matrix();
    IterationTotals totals;
    for (Index j = 0; j < tile_range.count; ++j) {
      const Index sample_index = tile_range.first + j;
      totals += {c_.col(sample_index).cwiseAbs().sum() + f_.col(sample_index).cwiseAbs().sum(),
                 reconstruction_error.col(j).square().sum(),
                 std::max((a.col(j) - c_.col(sample_index).array()).abs().maxCoeff(),
                          residual.col(j).matrix().norm() / compute_sample_norm(sample_index))};
    }
    return totals;
  }

  const matrix::DataMatrix<T>& data_;
  Range local_samples_;
  kernels::PaddedMatrix<T> x_;
  kernels::PaddedMatrix<T> k_;  // (h I + X'X)^-1 X'
  T g_ = 0;
  T h_ = 0;
  T threshold_ = 0;  // 1 / m2
  Matrix<T> c_;
  Matrix<T> f_;
  Matrix<T> l1_;
  Matrix<T> l2_;
  Matrix<T> l3_;
  CheckpointScope checkpoint_scope_;
};

}  // namespace

template <class T>
SparseRepresentation<T> compute_sparse_representation(const matrix::DataMatrix<T>& x,
                                                      const SubspaceOptions& options,
                                                      IterationState& iterations, Observer& observer) {
  observer.start_phase("start");
  SparseAdmm<T> admm(x, options.lambda.value(), observer);
  observer.start_phase("iterations");
  iterations.run_solver(admm);
  return std::move(admm).release_result();
}

template SparseRepresentation<float> compute_sparse_representation(const matrix::DataMatrix<float>&,
                                                                   const SubspaceOptions&, IterationState&,
                                                                   Observer&);
template SparseRepresentation<double> compute_sparse_representation(const matrix::DataMatrix<double>&,
                                                                    const SubspaceOptions&, IterationState&,
                                                                    Observer&);

}  // namespace ispnmf::subspace
