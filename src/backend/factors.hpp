#pragma once

#include <cmath>

#include "backend/mirrored.hpp"

/// The operations on factors whose small arguments or results are Eigen matrices.
namespace ispnmf::backend {

template <class Derived>
auto get_span(const Eigen::PlainObjectBase<Derived>& matrix) {
  return std::span(matrix.data(), matrix.size());
}

inline Matrix<double> make_square_matrix(const std::vector<double>& values) {
  const Index dimension = std::lround(std::sqrt(values.size()));
  return Matrix<double>::Map(values.data(), dimension, dimension);
}

inline Vector<double> make_vector(const std::vector<double>& values) {
  return Vector<double>::Map(values.data(), std::ssize(values));
}

template <class T>
Matrix<double> compute_gram(View<const T> a) {
  return make_square_matrix(get_operations<T>().compute_gram(a));
}

template <class T>
Vector<double> compute_row_sums(View<const T> a, bool should_square = false) {
  return make_vector(get_operations<T>().compute_row_sums(a, should_square));
}

template <class T>
MirroredMatrix<T> compute_product(View<const T> a, View<const T> b) {
  MirroredMatrix<T> product;
  get_operations<T>().multiply_matrices(a, b, product.allocate_on_device(a.row_count, b.column_count));
  return product;
}

template <class T>
void scale_rows(const std::type_identity_t<Vector<T>>& scales, MirroredMatrix<T>& f) {
  get_operations<T>().scale_rows(get_span(scales), f.modify_on_device());
}

/// Returns `column_count` copies of `column`.
template <class T>
MirroredMatrix<T> replicate_column(const Vector<T>& column, Index column_count) {
  MirroredMatrix<T> columns;
  get_operations<T>().fill_columns(get_span(column), columns.allocate_on_device(column.size(), column_count));
  return columns;
}

/// Returns the `column_count` columns of `source` at the `indices` on the device, or its first columns if
/// `indices` is null.
template <class T>
MirroredMatrix<T> gather_columns(View<const T> source, const Index* indices, Index column_count) {
  MirroredMatrix<T> columns;
  get_operations<T>().gather_columns(source, indices,
                                     columns.allocate_on_device(source.row_count, column_count));
  return columns;
}

}  // namespace ispnmf::backend
