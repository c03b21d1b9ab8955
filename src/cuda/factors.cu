#include <limits>
#include <numeric>

#include "cuda/factors.cuh"
#include "cuda/products.cuh"
#include "cuda/reductions.cuh"

namespace ispnmf::cuda {
namespace {

template <class T>
double compute_inner_product(View<const T> a, View<const T> b) {
  const std::vector<double> sums = sum_rows(
      a.row_count, a.column_count, [=] __device__(Index i, Index j) { return double{a(i, j)} * b(i, j); });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

template <class T>
std::vector<double> compute_row_sums(View<const T> a, bool should_square) {
  return sum_rows(a.row_count, a.column_count, [=] __device__(Index i, Index j) {
    return double{a(i, j)} * (should_square ? a(i, j) : 1);
  });
}

template <class T>
void update_multiplicative(T beta, T exponent, kernels::MultiplicativeTerms<T> terms, T* f) {
  for_each_index(terms.entry_count, [=] __device__(Index e) {
    constexpr T kMinNormal = std::numeric_limits<T>::min();
    constexpr T kMinValue = kernels::get_min_model_value<T>();
    const T a = terms.quadratic_term != nullptr ? terms.quadratic_term[e] : 0;
    const T b = terms.positive_gradient_part[e];
    const T c = max(terms.negative_gradient_part[e], T{0});
    T numerator = c;
    T denominator = a + b;
    if (beta == 1 && terms.quadratic_term != nullptr) {
      // The positive root of a t^2 + b t - c, without cancellation.
      const T discriminant_root = sqrt(b * b + 4 * a * c);
      numerator = b > 0 ? 2 * c : discriminant_root - b;
      denominator = b > 0 ? discriminant_root + b : 2 * a;
    }
    T ratio = min(numerator / max(denominator, kMinNormal), 1 / kMinValue);
    if (beta != 1 && exponent != 1) ratio = pow(max(ratio, kMinNormal), exponent);
    if (denominator > 0) f[e] = numerator > 0 ? max(f[e] * ratio, kMinValue) : 0;
  });
}

template <class T>
void scale_rows(std::span<const T> scales, View<T> f) {
  const DeviceArray<T> uploaded_scales(scales);
  for_each_entry(f,
                 [f, data = uploaded_scales.get_data()] __device__(Index i, Index j) { f(i, j) *= data[i]; });
}

template <class T>
void fill_columns(std::span<const T> column, View<T> f) {
  const DeviceArray<T> uploaded_column(column);
  copy_matrix(View<T>(uploaded_column.get_data(), f.row_count, f.column_count, 1, 0), f);
}

template <class T>
void add_values(const T* source, Index value_count, T* destination) {
  for_each_index(value_count, [=] __device__(Index i) { destination[i] += source[i]; });
}

template <class T>
void gather_columns(View<const T> source, const Index* indices, View<T> destination) {
  for_each_entry(destination, [=] __device__(Index i, Index j) {
    destination(i, j) = source(i, indices != nullptr ? indices[j] : j);
  });
}

template <class T>
void scatter_columns(View<const T> source, const Index* indices, View<T> destination) {
  for_each_entry(source, [=] __device__(Index i, Index j) { destination(i, indices[j]) = source(i, j); });
}

}  // namespace

template <class T>
void extrapolate_columns(backend::Extrapolation<T> extrapolation, View<T> f) {
  if (extrapolation.previous.row_count == 0) return;
  const DeviceArray<T> uploaded_scales(extrapolation.row_scales);
  const T* row_scales = uploaded_scales.get_data();
  for_each_entry(f, [=] __device__(Index i, Index j) {
    const T scale = row_scales != nullptr ? row_scales[i] : 1;
    const T current = f(i, j);
    const T extrapolated = current + extrapolation.momentum * (current - extrapolation.previous(i, j));
    f(i, j) = scale * (extrapolation.is_signed ? extrapolated
                                               : max(extrapolated, extrapolation.min_fraction * current));
    extrapolation.previous(i, j) = scale * current;
  });
}

template <class T>
void bind_factor_operations(Operations<T>& operations) {
  operations.multiply_matrices = multiply_matrices<T>;
  operations.compute_gram = compute_gram<T>;
  operations.compute_inner_product = compute_inner_product<T>;
  operations.compute_row_sums = compute_row_sums<T>;
  operations.update_hals = update_hals<T>;
  operations.update_multiplicative = update_multiplicative<T>;
  operations.extrapolate_columns = extrapolate_columns<T>;
  operations.scale_rows = scale_rows<T>;
  operations.fill_columns = fill_columns<T>;
  operations.add_values = add_values<T>;
  operations.gather_columns = gather_columns<T>;
  operations.scatter_columns = scatter_columns<T>;
}

template void extrapolate_columns(backend::Extrapolation<float>, View<float>);
template void extrapolate_columns(backend::Extrapolation<double>, View<double>);
template void bind_factor_operations(Operations<float>&);
template void bind_factor_operations(Operations<double>&);

}  // namespace ispnmf::cuda
