#pragma once

#include <limits>

#include "backend/operations.hpp"
#include "matrix/products.hpp"
#include "parallel/threads.hpp"

/// The CPU back end: threads and cache-sized tiles around the SIMD kernels. Its device memory is host memory.
namespace ispnmf::cpu {

using backend::DataView;
using backend::Operations;
using kernels::BlockView;
using kernels::get_active_kernels;
using kernels::View;
using matrix::kTileSize;
using matrix::map_to_eigen;

/// Each of these sets the members of `operations` that its file implements.
template <class T>
void bind_data_operations(Operations<T>& operations);
template <class T>
void bind_divergence_operations(Operations<T>& operations);
template <class T>
void bind_factor_operations(Operations<T>& operations);
template <class T>
void bind_pair_operations(Operations<T>& operations);
template <class T>
void bind_search_operations(Operations<T>& operations);

template <class T>
auto map_to_vector(std::span<const T> values) {
  return Eigen::Map<const Vector<T>>(values.data(), std::ssize(values));
}

inline std::vector<double> copy_values(const Matrix<double>& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

template <class T>
kernels::SplitGram<T> split_gram(std::span<const double> gram, Index rank) {
  return kernels::SplitGram<T>(Matrix<T>(Matrix<double>::Map(gram.data(), rank, rank).cast<T>()));
}

/// Applies `extrapolation` to the columns of `f` in `column_range`, on the calling thread.
template <class T>
void extrapolate_range(const backend::Extrapolation<T>& extrapolation, Range column_range, View<T> f) {
  if (extrapolation.previous.row_count == 0) return;
  T* values = f.get_pointer(0, column_range.first);
  T* previous_values = extrapolation.previous.get_pointer(0, column_range.first);
  const T momentum = extrapolation.momentum;
  const T min_fraction = extrapolation.min_fraction;
  const T max_lower_bound =
      extrapolation.is_signed ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::infinity();
#pragma omp simd
  for (Index e = 0; e < f.row_count * column_range.count; ++e) {
    const T value = values[e];
    const T extrapolated = value + momentum * (value - previous_values[e]);
    const T lower_bound = min_fraction * value < max_lower_bound ? min_fraction * value : max_lower_bound;
    values[e] = extrapolated < lower_bound ? lower_bound : extrapolated;
    previous_values[e] = value;
  }
  if (extrapolation.row_scales.empty()) return;
  auto current = map_to_eigen(f.slice_columns(column_range));
  auto previous = map_to_eigen(extrapolation.previous.slice_columns(column_range));
  current = map_to_vector(extrapolation.row_scales).asDiagonal() * current;
  previous = map_to_vector(extrapolation.row_scales).asDiagonal() * previous;
}

}  // namespace ispnmf::cpu
