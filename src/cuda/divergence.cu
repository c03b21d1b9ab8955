#include <functional>
#include <numeric>

#include "cuda/products.cuh"
#include "cuda/reductions.cuh"

namespace ispnmf::cuda {
namespace {

using backend::Divergence;
using kernels::EntrySpan;

template <class T>
__device__ T clamp_above_zero(T value) {
  return max(value, kernels::get_min_model_value<T>());
}

template <class T>
__device__ T compute_divergence(T beta, T x, T model_value) {
  const T residual = x - model_value;
  if (beta == 2) return residual * residual / 2;
  const T v = clamp_above_zero(model_value);
  const T ratio = clamp_above_zero(x) / v;
  if (beta == 1) return x * log(ratio) - residual;
  if (beta == 0) return ratio - 1 - log(ratio);
  const T x_power = x > 0 ? pow(clamp_above_zero(x), beta) : 0;
  return (x_power - pow(v, beta - 1) * (v + beta * (x - v))) / (beta * (beta - 1));
}

/// Returns column j of W H at row i, summed in the type Sum.
template <class Sum, class T>
__device__ Sum evaluate_model(View<const T> wt, View<const T> h, Index i, Index j) {
  Sum sum = 0;
  for (Index k = 0; k < wt.row_count; ++k) sum += Sum{wt.get_pointer(0, i)[k]} * h.get_pointer(0, j)[k];
  return sum;
}

/// Receives the entries of the samples in a range, and may overwrite the model values.
template <class T>
using ChunkVisitor = std::function<void(Range sample_range, EntrySpan<T> entries, T* model_values)>;

/// Computes W H at the stored entries as one chunk, or at all entries in dense chunks.
template <class T>
void for_each_model_chunk(const Divergence<T>& divergence, View<const T> wt, View<const T> h,
                          const ChunkVisitor<T>& visit_chunk) {
  const BlockView<T> x = divergence.x;
  if (divergence.uses_stored_only) {
    const DeviceArray<T> buffer(x.entry_count);
    T* model_values = buffer.get_data();
    for_each_index(x.column_count * kWarpSize, [=] __device__(Index thread_index) {
      const Index j = thread_index / kWarpSize;
      for (Index e = x.column_offsets[j] + thread_index % kWarpSize; e < x.column_offsets[j + 1];
           e += kWarpSize)
        model_values[e] = evaluate_model<T>(wt, h, x.feature_indices[e], j);
    });
    return visit_chunk({0, x.column_count}, {x.values, model_values, divergence.weights, x.entry_count},
                       model_values);
  }
  const Index chunk_width = choose_chunk_width<T>(x.feature_count, x.column_count);
  const Index chunk_size = x.feature_count * chunk_width;
  const DeviceArray<T> model(chunk_size);
  const DeviceArray<T> expanded_x(x.is_sparse ? chunk_size : 0);
  const DeviceArray<T> expanded_weights(x.is_sparse && divergence.weights != nullptr ? chunk_size : 0);
  for (Index j = 0; j < x.column_count; j += chunk_width) {
    const Range chunk = Range{0, x.column_count}.get_subrange(j, chunk_width);
    const auto load_values = [&](const T* values, T fill_value, const DeviceArray<T>& buffer) -> const T* {
      if (values == nullptr && buffer.get_data() == nullptr) return nullptr;
      if (!x.is_sparse) return values + j * x.feature_count;
      expand_samples(x, values, j, fill_value, buffer.get_view(x.feature_count, chunk.count));
      return buffer.get_data();
    };
    multiply_matrices(wt.get_transpose(), h.slice_columns(chunk),
                      model.get_view(x.feature_count, chunk.count));
    visit_chunk(chunk,
                {load_values(x.values, 0, expanded_x), model.get_data(),
                 load_values(divergence.weights, 1, expanded_weights), x.feature_count * chunk.count},
                model.get_data());
  }
}

template <class T>
kernels::LossSums sum_loss(T beta, EntrySpan<T> entries) {
  const std::vector<double> totals = sum_terms<4>(entries.entry_count, [=] __device__(Index e, double* sums) {
    const T x = entries.x[e];
    const T v = entries.model_values[e];
    const T weight = entries.weights != nullptr ? entries.weights[e] : 1;
    sums[0] += weight * compute_divergence(beta, x, v);
    sums[1] += weight * (x - v) * (x - v);
    sums[2] += v;
    sums[3] += v * v;
  });
  return {totals[0], totals[1], totals[2], totals[3]};
}

template <class T>
kernels::LossSums compute_loss(Divergence<T> divergence, View<const T> wt, View<const T> h) {
  kernels::LossSums sums;
  for_each_model_chunk<T>(divergence, wt, h, [&](Range, EntrySpan<T> entries, T*) {
    sums += sum_loss(divergence.beta, entries);
  });
  return sums;
}

/// See `KernelTable::compute_gradient_parts`.
template <class T>
void split_derivative(T beta, EntrySpan<T> entries, T* negative_part, T* positive_part) {
  for_each_index(entries.entry_count, [=] __device__(Index e) {
    const T v = clamp_above_zero(entries.model_values[e]);
    const T weighted_power =
        (entries.weights != nullptr ? entries.weights[e] : 1) * (beta == 1   ? 1
                                                                 : beta == 2 ? v
                                                                             : pow(v, beta - 1));
    negative_part[e] = weighted_power * (entries.x[e] / v);
    if (positive_part != nullptr) positive_part[e] = weighted_power;
  });
}

template <class T>
void compute_loss_gradient(Divergence<T> divergence, View<const T> wt, View<const T> h, bool is_for_h,
                           backend::GradientParts<T> gradient) {
  const int part_count = gradient.positive_part.row_count > 0 ? 2 : 1;
  const View<T> outputs[] = {gradient.negative_part, gradient.positive_part};
  const bool sums_chunks = !is_for_h && !divergence.uses_stored_only;
  const Index w_size = wt.row_count * wt.column_count;
  const auto w_sums = DeviceArray<double>::make_zeros(sums_chunks ? part_count * w_size : 0);
  for_each_model_chunk<T>(divergence, wt, h, [&](Range chunk, EntrySpan<T> entries, T* model_values) {
    const DeviceArray<T> positive_part(part_count == 2 ? entries.entry_count : 0);
    split_derivative(divergence.beta, entries, model_values, positive_part.get_data());
    for (int p = 0; p < part_count; ++p) {
      DataView<T> derivative = divergence.x;
      derivative.values = p == 0 ? model_values : positive_part.get_data();
      derivative.is_sparse = divergence.uses_stored_only;
      derivative.column_count = chunk.count;
      if (is_for_h) {
        multiply_data(wt, derivative, outputs[p].slice_columns(chunk));
      } else if (sums_chunks) {
        accumulate_outer_products(h.slice_columns(chunk), derivative.get_dense_view({0, chunk.count}),
                                  w_sums.get_data() + p * w_size, /*should_overwrite=*/false);
      } else {
        multiply_transposed_data(h, derivative, outputs[p]);
      }
    }
  });
  for (int p = 0; p < part_count && sums_chunks; ++p)
    copy_matrix(w_sums.get_view(wt.row_count, part_count * wt.column_count)
                    .slice_columns({p * wt.column_count, wt.column_count}),
                outputs[p]);
}

template <class T>
std::vector<double> compute_double_gram(View<const T> a) {
  const DeviceArray<double> buffer(a.row_count * a.column_count);
  copy_matrix(a, buffer.get_view(a.row_count, a.column_count));
  return compute_gram<double>(buffer.get_view(a.row_count, a.column_count));
}

template <class T>
double compute_residual(DataView<T> x, View<const T> wt, View<const T> h) {
  if (!x.is_sparse) return compute_loss<T>({x, nullptr, 2, false}, wt, h).squared_error;
  // |X|^2 - 2 <X, W H> + <W'W, H H'>, in double precision.
  const double stored_entry_sum = sum_terms<1>(x.entry_count, [=] __device__(Index e, double* sums) {
    const double value = x.values[e];
    sums[0] +=
        value * (value - 2 * evaluate_model<double>(wt, h, x.feature_indices[e],
                                                    find_segment(x.column_offsets, x.column_count, e)));
  })[0];
  const std::vector<double> gram_w = compute_double_gram(wt);
  return std::max(0.0, std::inner_product(gram_w.begin(), gram_w.end(), compute_double_gram(h).begin(),
                                          stored_entry_sum));
}

}  // namespace

template <class T>
void bind_divergence_operations(Operations<T>& operations) {
  operations.compute_loss = compute_loss<T>;
  operations.compute_loss_gradient = compute_loss_gradient<T>;
  operations.compute_residual = compute_residual<T>;
}

template void bind_divergence_operations(Operations<float>&);
template void bind_divergence_operations(Operations<double>&);

}  // namespace ispnmf::cuda
