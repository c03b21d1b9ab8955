#pragma once

#include "core/dense.hpp"
#include "kernels/kernels.hpp"
#include "matrix/column_block.hpp"

/// Matrix products on host memory.
namespace ispnmf::matrix {

using kernels::BlockView;
using kernels::View;

/// The number of samples per tile. It is a multiple of every kernel's tile width, and small enough that a
/// tile of images stays in the L2 cache between its two products.
inline constexpr Index kTileSize = 96;

/// The number of terms after which a working-precision sum is flushed to a double-precision sum.
inline constexpr Index kMaxPartialSumTermCount = 16 * kTileSize;

/// Returns an Eigen map of `view`, whose `row_stride` must be 1.
template <class T>
auto map_to_eigen(View<T> view) {
  using MatrixType = Matrix<std::remove_const_t<T>>;
  using MappedType = std::conditional_t<std::is_const_v<T>, const MatrixType, MatrixType>;
  return Eigen::Map<MappedType, 0, Eigen::OuterStride<>>(view.data, view.row_count, view.column_count,
                                                         view.column_stride);
}

/// Computes C = A X for the columns of X in `sample_range`. A and C are padded. Single-threaded.
template <class T>
void multiply_columns(View<const T> a, const BlockView<T>& x, Range sample_range, View<T> c);

/// Computes C += A X' for the columns of X in `sample_range`. A and C are padded. Single-threaded.
template <class T>
void add_transposed_product(View<const T> a, const BlockView<T>& x, Range sample_range, View<T> c);

/// Computes C = A B, for a small A and a B with many columns. Multithreaded.
template <class T>
void multiply_matrices(View<const T> a, View<const T> b, View<T> c);

/// Computes C = A X for all columns of `x`. Multithreaded.
template <class T>
void multiply_block(View<const T> a, const BlockView<T>& x, View<T> c);

/// Returns A B, for a small A and a B with many columns. Multithreaded.
template <class T>
Matrix<T> compute_product(View<const T> a, View<const T> b) {
  Matrix<T> product(a.row_count, b.column_count);
  multiply_matrices<T>(a, b, product);
  return product;
}

/// Returns A X for all columns of `x`. Multithreaded.
template <class T>
Matrix<T> compute_product(View<const T> a, const ColumnBlock<T>& x) {
  Matrix<T> product(a.row_count, x.get_column_count());
  multiply_block<T>(a, x.get_view(), product);
  return product;
}

/// Returns A A', for an A with many columns. Multithreaded.
template <class T>
Matrix<double> compute_gram(View<const T> a);

/// Returns A A'. Single-threaded.
template <class T>
Matrix<double> compute_serial_gram(View<const T> a);

/// Returns the Frobenius inner product of `a` and `b`. Multithreaded.
template <class T>
double compute_inner_product(View<const T> a, View<const T> b);

}  // namespace ispnmf::matrix
