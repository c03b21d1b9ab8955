#pragma once

#include <Eigen/Core>

#include "core/index.hpp"

namespace ispnmf {

/// Factors are stored with one column per sample or per feature: H is r x n and W' is r x m.
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

template <class M>
auto slice_columns(M&& matrix, Range range) {
  return matrix.middleCols(range.first, range.count);
}

}  // namespace ispnmf
