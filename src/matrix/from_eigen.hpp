#pragma once

#include <algorithm>

#include "matrix/column_block.hpp"

namespace ispnmf::matrix {

/// Returns a copy of `dense_matrix`, with one sample per column.
template <class T>
ColumnBlock<T> copy_columns(const Matrix<T>& dense_matrix) {
  auto block = ColumnBlock<T>::make_dense_block(dense_matrix.rows(), dense_matrix.cols());
  std::copy_n(dense_matrix.data(), dense_matrix.size(), block.values.data());
  return block;
}

}  // namespace ispnmf::matrix
