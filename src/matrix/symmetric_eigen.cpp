#include "matrix/symmetric_eigen.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/grouping.hpp"
#include "kernels/orthogonal.hpp"
#include "matrix/products.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::matrix {
namespace {

constexpr double kRoundoff = std::numeric_limits<double>::epsilon();

struct Tridiagonal {
  Vector<double> diagonal;
  Vector<double> subdiagonal;  // entry k is T(k + 1, k)
};

/// Calls `apply_rank2_update_and_multiply` in parallel on the leading `dimension` rows and columns of `a`.
void update_leading_submatrix(View<double> a, Index dimension, kernels::OuterProduct first_update,
                              kernels::OuterProduct second_update, const double* x, double* y) {
  parallel::run_parallel_for(dimension, 1 + 65536 / dimension, [&](Range column_range) {
    kernels::apply_rank2_update_and_multiply(a.slice_rows({0, dimension}), column_range, first_update,
                                             second_update, x, y);
  });
}

/// Returns T = Q'A Q, where Q = H_n-1 ... H_1 and H_m = I - u u'. Stores the u of H_m in column m of `a`,
/// whose input entries must be at most 1 in magnitude. The update A -= u w' + w u' of each reflection is
/// fused with the product A u of the next.
Tridiagonal reduce_to_tridiagonal(View<double> a) {
  Tridiagonal t{Vector<double>(a.row_count), Vector<double>::Zero(a.row_count)};
  kernels::PaddedMatrix<double> scratch(a.row_count, 3);
  const double* pending_vector = scratch.get_view().get_pointer(0, 0);
  double* w = scratch.get_view().get_pointer(0, 1);
  double* product = scratch.get_view().get_pointer(0, 2);
  for (Index m = a.row_count - 1; m >= 0; --m) {
    auto column = map_to_eigen(a).col(m);
    for (Index i = 0; i <= m; ++i) column[i] -= pending_vector[i] * w[m] + w[i] * pending_vector[m];
    t.diagonal[m] = column[m];
    column.tail(a.row_count - m).setZero();
    if (m == 0) break;

    if (const double norm = column.norm(); norm > kRoundoff * kRoundoff) {
      t.subdiagonal[m - 1] = -std::copysign(norm, column[m - 1]);
      column[m - 1] -= t.subdiagonal[m - 1];
      column /= std::sqrt(norm * std::abs(column[m - 1]));
    } else {
      column.setZero();
    }
    update_leading_submatrix(a, m, {pending_vector, w}, {w, pending_vector}, column.data(), product);
    const Eigen::Map<Vector<double>> p(product, m);
    Vector<double>::Map(w, m) = p - p.dot(column.head(m)) / 2 * column.head(m);
    w[m] = 0;
    pending_vector = column.data();
  }
  return t;
}

/// Returns Q, computed from the Householder vectors that `reduce_to_tridiagonal` stored in `reflections`.
kernels::PaddedMatrix<double> multiply_reflections(View<const double> reflections) {
  kernels::PaddedMatrix<double> q(reflections.row_count, reflections.row_count);
  map_to_eigen(q.get_view()).setIdentity();
  kernels::PaddedMatrix<double> scratch(reflections.row_count, 3);
  const double* zeros = scratch.get_view().get_pointer(0, 0);
  double* pending_vector = scratch.get_view().get_pointer(0, 1);
  double* product = scratch.get_view().get_pointer(0, 2);
  for (Index m = 1; m <= reflections.row_count; ++m) {
    update_leading_submatrix(q.get_view(), m, {reflections.get_pointer(0, m - 1), pending_vector},
                             {zeros, zeros},
                             m < reflections.row_count ? reflections.get_pointer(0, m) : zeros, product);
    std::swap(pending_vector, product);
  }
  return q;
}

/// Applies one implicit QR step with the Wilkinson shift to rows `first_row_index` to `last_row_index`, by
/// bulge chasing.
void apply_qr_step(Tridiagonal& t, Index first_row_index, Index last_row_index,
                   std::vector<kernels::Rotation>& rotations) {
  Vector<double>& d = t.diagonal;
  Vector<double>& e = t.subdiagonal;
  const double half_difference = (d[last_row_index - 1] - d[last_row_index]) / 2;
  const double shift =
      d[last_row_index] -
      e[last_row_index - 1] * e[last_row_index - 1] /
          (half_difference +
           std::copysign(std::hypot(half_difference, e[last_row_index - 1]), half_difference));
  double pivot = d[first_row_index] - shift;
  double bulge = e[first_row_index];
  for (Index k = first_row_index; k < last_row_index; ++k) {
    const double norm = std::sqrt(pivot * pivot + bulge * bulge);
    if (norm < 1e-140) return;
    const double cos = pivot / norm;
    const double sin = bulge / norm;
    if (k > first_row_index) e[k - 1] = norm;
    const double rotation_term = sin * (d[k + 1] - d[k]) + 2 * cos * e[k];
    d[k] += sin * rotation_term;
    d[k + 1] -= sin * rotation_term;
    pivot = e[k] = cos * rotation_term - e[k];
    if (k + 1 < last_row_index) {
      bulge = sin * e[k + 1];
      e[k + 1] *= cos;
    }
    rotations.push_back({k, cos, sin});
  }
}

/// Applies all `rotations` to one panel of rows of `q` at a time, so that the panel stays in cache.
void rotate_row_panels(View<double> q, std::span<const kernels::Rotation> rotations) {
  constexpr Index kPanelRowCount = 64;
  parallel::run_parallel_for(ceil_div(q.row_count, kPanelRowCount), 2, [&](Range panel_range) {
    for (Index panel_index = panel_range.first; panel_index < panel_range.end(); ++panel_index)
      kernels::apply_rotations(
          q.slice_rows(Range{0, q.row_count}.get_subrange(panel_index * kPanelRowCount, kPanelRowCount)),
          rotations);
  });
}

/// Diagonalizes `t`, and applies the same rotations to the columns of `q`.
void diagonalize_tridiagonal(Tridiagonal& t, View<double> q) {
  const double deflation_threshold =
      kRoundoff * (t.diagonal.cwiseAbs().maxCoeff() + t.subdiagonal.cwiseAbs().maxCoeff());
  std::vector<kernels::Rotation> rotations;
  Index remaining_step_count = 60 * q.row_count;  // convergence typically takes two steps per row
  for (Index last_row_index = q.row_count - 1; last_row_index > 0 && remaining_step_count > 0;
       --remaining_step_count) {
    Index first_row_index = last_row_index;
    while (first_row_index > 0 && std::abs(t.subdiagonal[first_row_index - 1]) > deflation_threshold)
      --first_row_index;
    if (first_row_index > 0) t.subdiagonal[first_row_index - 1] = 0;
    if (first_row_index == last_row_index) {
      --last_row_index;
      continue;
    }
    apply_qr_step(t, first_row_index, last_row_index, rotations);
    if (std::ssize(rotations) < 32 * q.row_count) continue;
    rotate_row_panels(q, rotations);
    rotations.clear();
  }
  rotate_row_panels(q, rotations);
}

}  // namespace

EigenDecomposition compute_local_eigendecomposition(const Matrix<double>& symmetric_matrix) {
  const Index dimension = symmetric_matrix.rows();
  if (dimension == 0) return {};
  const double scale = std::max(symmetric_matrix.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  kernels::PaddedMatrix<double> a(dimension, dimension);
  for (Index j = 0; j < dimension; ++j) {
    for (Index i = j; i < dimension; ++i)
      *a.get_view().get_pointer(i, j) = *a.get_view().get_pointer(j, i) = symmetric_matrix(i, j) / scale;
  }
  Tridiagonal t = reduce_to_tridiagonal(a.get_view());
  kernels::PaddedMatrix<double> q = multiply_reflections(a.get_view());
  diagonalize_tridiagonal(t, q.get_view());

  const std::vector<Index> sorted_indices =
      t.diagonal.hasNaN() ? make_indices(dimension) : sort_indices_descending(t.diagonal);
  return {scale * t.diagonal(sorted_indices),
          map_to_eigen(q.get_view())(Eigen::indexing::all, sorted_indices).transpose()};
}

}  // namespace ispnmf::matrix
