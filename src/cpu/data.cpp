#include <algorithm>

#include "cpu/mixed_precision_accumulator.hpp"

namespace ispnmf::cpu {
namespace {

/// Makes one pass over X. For each tile, while it is in cache: computes W'X unless `wt` has no columns, calls
/// `update_tile(sample_range, tile)` to replace that by H, and accumulates the moments.
template <class T>
std::vector<double> run_moment_pass(const BlockView<T>& x, View<const T> wt, View<T> cross_product,
                                    const std::function<void(Range, View<T>)>& update_tile) {
  const Index rank = cross_product.row_count;
  const int worker_count = count_accumulating_workers(x);
  WorkerAccumulators<T> cross_accumulators(worker_count);
  WorkerAccumulators<T> gram_accumulators(worker_count);
  const kernels::PaddedMatrix<T> padded_wt = kernels::make_padded_copy<T>(wt);
  parallel::run_workers(worker_count, [&](int worker_index) {
    cross_accumulators[worker_index].resize_and_zero(rank, x.feature_count);
    gram_accumulators[worker_index].resize_and_zero(rank, rank);
    kernels::PaddedMatrix<T> scratch(rank, kTileSize);
    const Range sample_range = matrix::get_balanced_partition(x, worker_index, worker_count);
    for (Index j = sample_range.first; j < sample_range.end(); j += kTileSize) {
      const Range tile = sample_range.get_subrange(j, kTileSize);
      const View<T> h = scratch.get_view().slice_columns({0, tile.count});
      if (wt.column_count > 0) matrix::multiply_columns<T>(padded_wt.get_view(), x, tile, h);
      update_tile(tile, h);
      cross_accumulators[worker_index].add_cross_product(h, x, tile);
      gram_accumulators[worker_index].add_gram(h);
    }
  });
  Matrix<double> gram(rank, rank);
  sum_accumulators<T>(cross_accumulators, cross_product);
  sum_accumulators<double>(gram_accumulators, gram);
  return copy_values(gram);
}

template <class T>
std::vector<double> accumulate_moments(DataView<T> x, View<const T> h, View<T> cross_product) {
  return run_moment_pass<T>(x, {}, cross_product, [&](Range sample_range, View<T> tile) {
    map_to_eigen(tile) = map_to_eigen(h.slice_columns(sample_range));
  });
}

template <class T>
std::vector<double> project_and_accumulate_moments(DataView<T> x, View<const T> wt, std::span<const T> offset,
                                                   View<T> h, View<T> cross_product) {
  return run_moment_pass<T>(x, wt, cross_product, [&](Range sample_range, View<T> tile) {
    if (!offset.empty()) map_to_eigen(tile).colwise() -= map_to_vector(offset);
    if (h.row_count > 0) map_to_eigen(h.slice_columns(sample_range)) = map_to_eigen(tile);
  });
}

template <class T>
std::vector<double> update_hals_and_accumulate_moments(DataView<T> x, View<const T> wt,
                                                       backend::HalsStep<T> step, View<T> h,
                                                       View<T> cross_product) {
  const kernels::SplitGram<T> gram = split_gram<T>(step.gram, h.row_count);
  const bool has_proximal_term = step.gradient.row_count > 0;
  return run_moment_pass<T>(x, wt, cross_product, [&](Range sample_range, View<T> tile) {
    auto h_tile = map_to_eigen(h.slice_columns(sample_range));
    h_tile = map_to_eigen(step.initial_h.slice_columns(sample_range));
    Eigen::Matrix<T, Eigen::Dynamic, 1, 0, kTileSize> shift;
    if (has_proximal_term) {
      shift = step.curvature_weight * Vector<T>::Map(step.curvature + sample_range.first, sample_range.count);
      map_to_eigen(tile) += h_tile * shift.asDiagonal() -
                            step.gradient_weight * map_to_eigen(step.gradient.slice_columns(sample_range));
    }
    get_active_kernels<T>().run_coordinate_descent(gram, tile, has_proximal_term ? shift.data() : nullptr,
                                                   step.cycle_count, h_tile);
    extrapolate_range(step.extrapolation, sample_range, h);
    map_to_eigen(tile) = h_tile;
  });
}

template <class T>
double compute_dense_residual(const BlockView<T>& x, Range sample_range, View<const T> w, View<const T> h) {
  constexpr Index kTileWidth = 24;
  kernels::PaddedMatrix<T> scratch(x.feature_count, kTileWidth);
  double residual_sum = 0;
  for (Index j = sample_range.first; j < sample_range.end(); j += kTileWidth) {
    const Range tile = sample_range.get_subrange(j, kTileWidth);
    const View<T> model = scratch.get_view().slice_columns({0, tile.count});
    get_active_kernels<T>().multiply_dense(w, h.slice_columns(tile), model, kernels::OutputMode::kOverwrite);
    for (Index c = 0; c < tile.count; ++c)
      residual_sum +=
          (map_to_eigen(model).col(c) - map_to_eigen(x.get_dense_view(tile)).col(c)).squaredNorm();
  }
  return residual_sum;
}

/// Returns the sum of |x_j|^2 - 2 h_j'W'x_j + h_j'W'W h_j over `sample_range`, computed in double precision.
/// The expansion avoids the dense product W H.
template <class T>
double compute_sparse_residual(const BlockView<T>& x, Range sample_range, const Matrix<double>& wt,
                               const Matrix<double>& gram_w, View<const T> h) {
  double residual_sum = 0;
  Vector<double> coefficients(h.row_count);
  for (Index j = sample_range.first; j < sample_range.end(); ++j) {
    coefficients = map_to_eigen(h).col(j).template cast<double>();
    double sample_residual = coefficients.dot(gram_w * coefficients);
    x.for_each_entry(j, [&](Index feature_index, double value) {
      sample_residual += value * (value - 2 * wt.col(feature_index).dot(coefficients));
    });
    residual_sum += std::max(sample_residual, 0.0);
  }
  return residual_sum;
}

template <class T>
double compute_residual(DataView<T> x, View<const T> wt, View<const T> h) {
  if (x.is_sparse) {
    const Matrix<double> double_wt = map_to_eigen(wt).template cast<double>();
    const Matrix<double> gram_w = matrix::compute_gram<double>(double_wt);
    return parallel::run_parallel_reduce(h.column_count, kTileSize, [&](Range sample_range) {
      return compute_sparse_residual(x, sample_range, double_wt, gram_w, h);
    });
  }
  const kernels::PaddedMatrix<T> w = kernels::make_padded_copy<T>(wt.get_transpose());
  return parallel::run_parallel_reduce(h.column_count, kTileSize, [&](Range sample_range) {
    return compute_dense_residual(x, sample_range, w.get_view(), h);
  });
}

}  // namespace

template <class T>
void bind_data_operations(Operations<T>& operations) {
  operations.build_row_index = [](BlockView<T>) { return backend::PrivateIndex(); };
  operations.multiply_data = [](View<const T> a, DataView<T> x, View<T> c) {
    matrix::multiply_block(a, x, c);
  };
  operations.accumulate_moments = accumulate_moments<T>;
  operations.project_and_accumulate_moments = project_and_accumulate_moments<T>;
  operations.update_hals_and_accumulate_moments = update_hals_and_accumulate_moments<T>;
  operations.compute_residual = compute_residual<T>;
}

template void bind_data_operations(Operations<float>&);
template void bind_data_operations(Operations<double>&);

}  // namespace ispnmf::cpu
