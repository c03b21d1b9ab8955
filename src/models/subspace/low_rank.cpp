#include "models/subspace/low_rank.hpp"

#include <cmath>
#include <limits>

#include "matrix/svd.hpp"
#include "models/subspace/log_det.hpp"
#include "models/subspace/method_table.hpp"
#include "models/subspace/row_space.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::subspace {
namespace {

using matrix::View;

constexpr double kPenaltyGrowth = 1.1;
constexpr double kMaxPenalty = 1e8;

// The next two products work tile by tile, because the page faults of a new matrix of all samples would cost
// more than the flops.

/// Computes C = A B. `c` may alias `b` if `a` is square.
template <class T>
void multiply_into(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& c) {
  const kernels::PaddedMatrix<T> padded_a = kernels::make_padded_copy<T>(a);
  c.resize(a.rows(), b.cols());
  parallel::run_parallel_for(b.cols(), matrix::kTileSize, [&](Range column_range) {
    kernels::PaddedMatrix<T> tile_buffer(a.rows(), matrix::kTileSize);
    for (Index first_column_index = column_range.first; first_column_index < column_range.end();
         first_column_index += matrix::kTileSize) {
      const Range tile_range = column_range.get_subrange(first_column_index, matrix::kTileSize);
      const View<T> tile_view = tile_buffer.get_view().slice_columns({0, tile_range.count});
      kernels::get_active_kernels<T>().multiply_dense(padded_a.get_view(), slice_columns(b, tile_range),
                                                      tile_view, kernels::OutputMode::kOverwrite);
      slice_columns(c, tile_range) = matrix::map_to_eigen(tile_view);
    }
  });
}

/// Returns A B'.
template <class T>
Matrix<T> multiply_by_transpose(const Matrix<T>& a, const Matrix<T>& b) {
  constexpr Index kTileDepth = 2 * matrix::kTileSize;
  return parallel::run_parallel_reduce(a.cols(), kTileDepth, [&](Range column_range) {
    kernels::PaddedMatrix<T> tile_buffer(a.rows(), kTileDepth);
    kernels::PaddedMatrix<T> sum(a.rows(), b.rows());
    for (Index first_column_index = column_range.first; first_column_index < column_range.end();
         first_column_index += kTileDepth) {
      const Range tile_range = column_range.get_subrange(first_column_index, kTileDepth);
      const View<T> tile_view = tile_buffer.get_view().slice_columns({0, tile_range.count});
      matrix::map_to_eigen(tile_view) = slice_columns(a, tile_range);
      kernels::get_active_kernels<T>().multiply_dense(
          tile_view, View<const T>(b).slice_columns(tile_range).get_transpose(), sum.get_view(),
          kernels::OutputMode::kAccumulate);
    }
    return Matrix<T>(matrix::map_to_eigen(sum.get_view()));
  });
}

/// ADMM for: minimize rank_term(Z) + lambda sum_j |E_j| subject to X = X N + E and N = Z, with multipliers Y1
/// and Y2 and an increasing penalty mu. The rank term is log det(I + Z'Z) on Z = U diag(s) V' of rank r for
/// MF-LDLRR, and the nuclear norm for LRR.
///
/// With X = P S Q', the columns of N, Y2 and U remain in the span of Q, and those of E and Y1 in the span of
/// P. Each is therefore stored as q coordinates, and no matrix is n x n. An iteration of MF-LDLRR costs 6 q r
/// + 4 r^2 flops per sample.
template <class T>
class LowRankAdmm final : public optimize::Solver {
 public:
  LowRankAdmm(const parallel::Communicator& comm, const RowSpace<T>& row_space,
              const SubspaceOptions& options, Observer& observer)
      : comm_(comm),
        row_space_(row_space),
        uses_log_det_(find_method(options.method).uses_log_det),
        lambda_(options.lambda.value()),
        checkpoint_scope_(observer, "admm") {
    checkpoint_scope_.register_partitioned("M", m_)
        .register_partitioned("E", e_)
        .register_partitioned("Y1", y1_)
        .register_partitioned("Y2", y2_);
    checkpoint_scope_.register_replicated("mu", mu_);
    if (!checkpoint_scope_.is_restored()) initialize_variables();
    checkpoint_scope_.register_partitioned("V", v_).register_replicated(
        "s", s_);  // for LRR, V may have no rows and is then not stored
  }

  optimize::IterationSummary run_iteration(Index /*iteration*/) override {
    const Matrix<T> scaled_ut = update_z();
    const Eigen::Vector4d sums = comm_.reduce_sum(Vector<double>(update_columns(scaled_ut)));
    mu_ = compute_next_mu();
    const double squared_norm =
        row_space_.sample_norm * row_space_.sample_norm * static_cast<double>(comm_.reduce_sum(m_.cols()));
    const auto rank = static_cast<double>(uses_log_det_ ? row_space_.rank : std::max<Index>(1, s_.size()));
    return {.objective = (uses_log_det_ ? s_.cwiseAbs2().array().log1p().sum() : s_.sum()) +
                         lambda_ * sums[kErrorNorm],
            .relative_error = std::sqrt(sums[kSquaredError] / squared_norm),
            .residual = std::sqrt(std::max(sums[kDataResidual] / squared_norm, sums[kSplitResidual] / rank))};
  }

  Representation<T> release_result() && {
    return {std::move(v_), s_, e_.template cast<double>().colwise().norm() / row_space_.sample_norm};
  }

 private:
  /// Indexes the sums over the samples of |E_j| and of the squares of X - X N, X - X N - E and N - Z.
  enum SumIndex { kErrorNorm, kSquaredError, kDataResidual, kSplitResidual };

  double compute_next_mu() const { return std::min(kPenaltyGrowth * mu_, kMaxPenalty); }

  /// Initializes MF-LDLRR with the projection on the r leading right singular vectors, and LRR with zero.
  void initialize_variables() {
    const Matrix<T>& x = row_space_.coordinates;
    m_ = e_ = y1_ = y2_ = Matrix<T>::Zero(x.rows(), x.cols());
    const Index rank = uses_log_det_ ? row_space_.rank : 0;
    v_ = row_space_.singular_values.head(rank).cwiseInverse().template cast<T>().asDiagonal() *
         x.topRows(rank);
    m_.topRows(rank) = v_;
  }

  /// Returns U', an orthonormal basis of the span of M V. The two Procrustes steps determine only that span,
  /// because the core matrix is refitted afterwards.
  Matrix<T> compute_left_factor() const {
    const auto partition = parallel::Partition::make_even_partition(m_.rows(), comm_.get_size());
    const Range local_range = partition.get_block(comm_.get_rank());
    Matrix<T> ut = multiply_by_transpose(v_, m_);
    comm_.reduce_scatter(ut, partition);
    slice_columns(ut, local_range) = matrix::orthonormalize_rows<T>(comm_, ut.leftCols(local_range.count));
    comm_.all_gather_columns(ut, partition);
    return ut;
  }

  /// Shrinks the singular values of B = W diag(a) V' into s, sets V, and returns diag(s) W'.
  Matrix<T> shrink_singular_values(const Matrix<T>& b) {
    const matrix::EigenDecomposition eigendecomposition =
        matrix::compute_eigendecomposition(comm_, comm_.reduce_sum(matrix::compute_gram<T>(b)));
    // Eigenvalues below this bound are rounding error of the Gram matrix, which the division must not
    // amplify.
    const double min_eigenvalue =
        std::max<double>(1e-14, std::numeric_limits<T>::epsilon()) * eigendecomposition.eigenvalues[0] +
        1e-30;
    const Vector<double> a = eigendecomposition.eigenvalues.cwiseMax(min_eigenvalue).cwiseSqrt();
    if (uses_log_det_) {
      s_ = a.unaryExpr([&](double singular_value) { return compute_log_det_prox(singular_value, mu_); });
    } else {
      s_ = a.head((a.array() > 1 / mu_).count()).array() - 1 / mu_;
    }
    const auto wt = eigendecomposition.eigenvectors.topRows(s_.size());
    multiply_into<T>((a.head(s_.size()).cwiseInverse().asDiagonal() * wt).template cast<T>(), b, v_);
    return (s_.asDiagonal() * wt).template cast<T>();
  }

  /// Applies the proximal operator of the rank term at M, and returns diag(s) U'.
  Matrix<T> update_z() {
    if (!uses_log_det_) return shrink_singular_values(m_);
    const Matrix<T> ut = compute_left_factor();
    multiply_into(ut, m_, v_);  // U'M, which `shrink_singular_values` converts to V' in place
    return matrix::compute_product<T>(shrink_singular_values(v_), ut);
  }

  /// Updates N, E and the multipliers, independently for each sample.
  Eigen::Vector4d update_columns(const Matrix<T>& scaled_ut) {
    const kernels::PaddedMatrix<T> scaled_u =
        kernels::make_padded_copy<T>(View<const T>(scaled_ut).get_transpose());
    const Vector<T> singular_values = row_space_.singular_values.template cast<T>();
    const Vector<T> damping = (1 + singular_values.array().square()).inverse();
    return parallel::run_parallel_reduce(m_.cols(), matrix::kTileSize, [&](Range column_range) {
      Eigen::Vector4d sums = Eigen::Vector4d::Zero();
      kernels::PaddedMatrix<T> z(m_.rows(), matrix::kTileSize);
      for (Index first_column_index = column_range.first; first_column_index < column_range.end();
           first_column_index += matrix::kTileSize) {
        const Range tile_range = column_range.get_subrange(first_column_index, matrix::kTileSize);
        kernels::get_active_kernels<T>().multiply_dense(
            scaled_u.get_view(), View<const T>(v_).slice_columns(tile_range),
            z.get_view().slice_columns({0, tile_range.count}), kernels::OutputMode::kOverwrite);
        for (Index c = 0; c < tile_range.count; ++c)
          sums += update_column(first_column_index + c, z.get_view().get_pointer(0, c),
                                singular_values.data(), damping.data());
      }
      return sums;
    });
  }

  Eigen::Vector4d update_column(Index j, const T* z, const T* singular_values, const T* damping) {
    const Index row_count = m_.rows();
    const T* x = &row_space_.coordinates(0, j);
    T* m = &m_(0, j);
    T* e = &e_(0, j);
    T* y1 = &y1_(0, j);
    T* y2 = &y2_(0, j);
    const auto mu = static_cast<T>(mu_);
    const auto inverse_mu = static_cast<T>(1 / mu_);
    const auto inverse_next_mu = static_cast<T>(1 / compute_next_mu());
    T squared_error = 0;
    T data_residual = 0;
    T split_residual = 0;
    T squared_g = 0;
    // N = (I + X'X)^-1 (X'(X - E + Y1 / mu) + Z - Y2 / mu). E then holds G = X - X N + Y1 / mu.
#pragma omp simd reduction(+ : squared_error, split_residual, squared_g)
    for (Index i = 0; i < row_count; ++i) {
      const T n =
          (singular_values[i] * (x[i] - e[i] + y1[i] * inverse_mu) + z[i] - y2[i] * inverse_mu) * damping[i];
      const T reconstruction_error = x[i] - singular_values[i] * n;
      e[i] = reconstruction_error + y1[i] * inverse_mu;
      y2[i] += mu * (n - z[i]);
      m[i] = n + y2[i] * inverse_next_mu;
      squared_error += reconstruction_error * reconstruction_error;
      split_residual += (n - z[i]) * (n - z[i]);
      squared_g += e[i] * e[i];
    }
    // E is G with its norm reduced by lambda / mu. The removed part is the new Y1 / mu.
    const double g_norm = std::sqrt(squared_g);
    const auto removed_fraction = static_cast<T>(mu_ * g_norm > lambda_ ? lambda_ / (mu_ * g_norm) : 1);
#pragma omp simd reduction(+ : data_residual)
    for (Index i = 0; i < row_count; ++i) {
      const T multiplier_change = removed_fraction * e[i] - y1[i] * inverse_mu;
      y1[i] = mu * removed_fraction * e[i];
      e[i] *= 1 - removed_fraction;
      data_residual += multiplier_change * multiplier_change;
    }
    return {(1 - removed_fraction) * g_norm, squared_error, data_residual, split_residual};
  }

  const parallel::Communicator& comm_;
  const RowSpace<T>& row_space_;
  bool uses_log_det_;
  double lambda_;
  Matrix<T> m_;  // N + Y2 / mu; N itself is not needed
  Matrix<T> e_;
  Matrix<T> y1_;
  Matrix<T> y2_;
  Matrix<T> v_;  // V', rank x local samples
  Vector<double> s_;
  double mu_ = 1;
  CheckpointScope checkpoint_scope_;
};

/// Reports a closed-form solution as one iteration.
class ClosedFormSolver final : public optimize::Solver {
 public:
  explicit ClosedFormSolver(const optimize::IterationSummary& summary) : summary_(summary) {}

  optimize::IterationSummary run_iteration(Index /*iteration*/) override { return summary_; }

 private:
  optimize::IterationSummary summary_;
};

/// Solves LRSC: |Z|_* + tau / 2 |X - X Z|^2 has its minimum at Z = Q diag(s) Q', with s = max(0, 1 - 1 / (tau
/// sigma^2)).
template <class T>
Representation<T> solve_closed_form(const parallel::Communicator& comm, const RowSpace<T>& row_space,
                                    double tau, IterationState& iterations) {
  const Vector<double> weights = tau * row_space.singular_values.cwiseAbs2();
  const Index rank = (weights.array() > 1).count();
  const Vector<T> residual_fractions = weights.cwiseMax(1).cwiseInverse().template cast<T>();
  Representation<T> representation{
      row_space.singular_values.head(rank).cwiseInverse().template cast<T>().asDiagonal() *
          row_space.coordinates.topRows(rank),
      1 - weights.head(rank).array().inverse(),
      (residual_fractions.asDiagonal() * row_space.coordinates).colwise().norm().template cast<double>() /
          row_space.sample_norm};
  const double squared_error = comm.reduce_sum(representation.errors.squaredNorm());
  ClosedFormSolver solver(
      {representation.s.sum() + tau / 2 * squared_error * row_space.sample_norm * row_space.sample_norm,
       std::sqrt(squared_error / static_cast<double>(comm.reduce_sum(representation.errors.size())))});
  iterations.run_solver(solver);
  return representation;
}

}  // namespace

template <class T>
Representation<T> compute_low_rank_representation(const matrix::DataMatrix<T>& x,
                                                  const SubspaceOptions& options, IterationState& iterations,
                                                  Observer& observer) {
  RowSpace<T> row_space;
  CheckpointScope checkpoint_scope(observer, "space");
  row_space.register_checkpoint_variables(checkpoint_scope);
  if (row_space.rank == 0) {
    observer.start_phase("svd");
    row_space = compute_row_space(x, options, observer);
  }
  observer.start_phase("iterations");
  if (!find_method(options.method).is_iterative)
    return solve_closed_form(x.get_comm(), row_space, options.lambda.value(), iterations);
  LowRankAdmm<T> admm(x.get_comm(), row_space, options, observer);
  iterations.run_solver(admm);
  return std::move(admm).release_result();
}

template Representation<float> compute_low_rank_representation(const matrix::DataMatrix<float>&,
                                                               const SubspaceOptions&, IterationState&,
                                                               Observer&);
template Representation<double> compute_low_rank_representation(const matrix::DataMatrix<double>&,
                                                                const SubspaceOptions&, IterationState&,
                                                                Observer&);

}  // namespace ispnmf::subspace
