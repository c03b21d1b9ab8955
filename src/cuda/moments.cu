#include "cuda/factors.cuh"
#include "cuda/products.cuh"

namespace ispnmf::cuda {
namespace {

template <class T>
std::vector<double> accumulate_moments(DataView<T> x, View<const T> h, View<T> cross_product) {
  multiply_transposed_data(h, x, cross_product);
  return compute_gram(h);
}

template <class T>
std::vector<double> project_and_accumulate_moments(DataView<T> x, View<const T> wt, std::span<const T> offset,
                                                   View<T> h, View<T> cross_product) {
  const DeviceArray<T> buffer(h.row_count > 0 ? 0 : wt.row_count * x.column_count);
  if (h.row_count == 0) h = buffer.get_view(wt.row_count, x.column_count);
  multiply_data(wt, x, h);
  const DeviceArray<T> uploaded_offset(offset);
  if (!offset.empty())
    for_each_entry(
        h, [h, data = uploaded_offset.get_data()] __device__(Index i, Index j) { h(i, j) -= data[i]; });
  return accumulate_moments<T>(x, h, cross_product);
}

template <class T>
std::vector<double> update_hals_and_accumulate_moments(DataView<T> x, View<const T> wt,
                                                       backend::HalsStep<T> step, View<T> h,
                                                       View<T> cross_product) {
  const bool has_proximal_term = step.gradient.row_count > 0;
  const DeviceArray<T> b_buffer(h.row_count * h.column_count);
  const DeviceArray<T> shift_buffer(has_proximal_term ? h.column_count : 0);
  const View<T> b = b_buffer.get_view(h.row_count, h.column_count);
  T* shift = shift_buffer.get_data();
  multiply_data(wt, x, b);
  for_each_entry(h, [=] __device__(Index i, Index j) {
    h(i, j) = step.initial_h(i, j);
    if (!has_proximal_term) return;
    const T column_shift = step.curvature_weight * step.curvature[j];
    b(i, j) += h(i, j) * column_shift - step.gradient_weight * step.gradient(i, j);
    if (i == 0) shift[j] = column_shift;
  });
  update_hals<T>(step.gram, b, shift, step.cycle_count, h);
  extrapolate_columns(step.extrapolation, h);
  return accumulate_moments<T>(x, h, cross_product);
}

}  // namespace

template <class T>
void bind_data_operations(Operations<T>& operations) {
  operations.build_row_index = build_row_index<T>;
  operations.multiply_data = multiply_data<T>;
  operations.accumulate_moments = accumulate_moments<T>;
  operations.project_and_accumulate_moments = project_and_accumulate_moments<T>;
  operations.update_hals_and_accumulate_moments = update_hals_and_accumulate_moments<T>;
}

template void bind_data_operations(Operations<float>&);
template void bind_data_operations(Operations<double>&);

}  // namespace ispnmf::cuda
