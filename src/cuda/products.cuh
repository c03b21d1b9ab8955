#pragma once

#include "cuda/runtime.cuh"

/// Matrix products on the device.
namespace ispnmf::cuda {

/// Computes C = A B with cuBLAS. A and B may be transposed.
template <class T>
void multiply_matrices(View<const T> a, View<const T> b, View<T> c);

/// Adds A B' to the contiguous `sums`, or overwrites them. Only short partial sums are in working precision.
template <class T>
void accumulate_outer_products(View<const T> a, View<const T> b, double* sums, bool should_overwrite);

/// Returns A A'.
template <class T>
std::vector<double> compute_gram(View<const T> a);

/// Computes C = A X.
template <class T>
void multiply_data(View<const T> a, DataView<T> x, View<T> c);

/// Computes C = A X'.
template <class T>
void multiply_transposed_data(View<const T> a, DataView<T> x, View<T> c);

template <class T>
backend::PrivateIndex build_row_index(BlockView<T> x);

/// Writes the `entry_values` of the samples of the sparse `x` from `first_sample_index` on to the columns of
/// `destination`, and `fill_value` to its other entries.
template <class T>
void expand_samples(BlockView<T> x, const T* entry_values, Index first_sample_index, T fill_value,
                    View<T> destination);

}  // namespace ispnmf::cuda
