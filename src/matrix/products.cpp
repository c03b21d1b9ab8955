#include "matrix/products.hpp"

#include "parallel/threads.hpp"

namespace ispnmf::matrix {
namespace {

using kernels::get_active_kernels;
using kernels::OutputMode;
using kernels::PaddedMatrix;

/// Fills `result` in tiles. `fill_tile(range, tile)` writes one padded tile.
template <class T, class FillFunction>
void fill_by_tiles(View<T> result, const FillFunction& fill_tile) {
  parallel::run_parallel_for(result.column_count, kTileSize, [&](Range column_range) {
    PaddedMatrix<T> scratch(result.row_count, kTileSize);
    for (Index j = column_range.first; j < column_range.end(); j += kTileSize) {
      const Range tile_range = column_range.get_subrange(j, kTileSize);
      const View<T> tile_view = scratch.get_view().slice_columns({0, tile_range.count});
      fill_tile(tile_range, tile_view);
      map_to_eigen(result.slice_columns(tile_range)) = map_to_eigen(tile_view);
    }
  });
}

}  // namespace

template <class T>
void multiply_columns(View<const T> a, const BlockView<T>& x, Range sample_range, View<T> c) {
  if (x.is_sparse) return get_active_kernels<T>().multiply_sparse(a, x.get_sparse_view(sample_range), c);
  get_active_kernels<T>().multiply_dense(a, x.get_dense_view(sample_range), c, OutputMode::kOverwrite);
}

template <class T>
void add_transposed_product(View<const T> a, const BlockView<T>& x, Range sample_range, View<T> c) {
  if (x.is_sparse)
    return get_active_kernels<T>().add_sparse_transposed_product(a, x.get_sparse_view(sample_range), c);
  get_active_kernels<T>().multiply_dense(a, x.get_dense_view(sample_range).get_transpose(), c,
                                         OutputMode::kAccumulate);
}

template <class T>
void multiply_matrices(View<const T> a, View<const T> b, View<T> c) {
  const PaddedMatrix<T> padded_a = kernels::make_padded_copy(a);
  fill_by_tiles(c, [&](Range tile_range, View<T> tile_view) {
    get_active_kernels<T>().multiply_dense(padded_a.get_view(), b.slice_columns(tile_range), tile_view,
                                           OutputMode::kOverwrite);
  });
}

template <class T>
void multiply_block(View<const T> a, const BlockView<T>& x, View<T> c) {
  const PaddedMatrix<T> padded_a = kernels::make_padded_copy(a);
  fill_by_tiles(c, [&](Range tile_range, View<T> tile_view) {
    multiply_columns(padded_a.get_view(), x, tile_range, tile_view);
  });
}

template <class T>
Matrix<double> compute_serial_gram(View<const T> a) {
  const Range column_range{0, a.column_count};
  Matrix<double> total = Matrix<double>::Zero(a.row_count, a.row_count);
  PaddedMatrix<T> scratch(a.row_count, kTileSize);
  PaddedMatrix<T> partial_sum;
  for (Index block_start = column_range.first; block_start < column_range.end();
       block_start += kMaxPartialSumTermCount) {
    const Range block_range = column_range.get_subrange(block_start, kMaxPartialSumTermCount);
    partial_sum.resize_and_zero(a.row_count, a.row_count);
    for (Index j = block_range.first; j < block_range.end(); j += kTileSize) {
      const View<const T> tile_view = a.slice_columns(block_range.get_subrange(j, kTileSize));
      const View<T> padded_tile = scratch.get_view().slice_columns({0, tile_view.column_count});
      get_active_kernels<T>().copy_matrix(tile_view, padded_tile);
      get_active_kernels<T>().multiply_dense(padded_tile, padded_tile.get_transpose(), partial_sum.get_view(),
                                             OutputMode::kAccumulate);
    }
    total += map_to_eigen(partial_sum.get_view()).template cast<double>();
  }
  return total;
}

template <class T>
Matrix<double> compute_gram(View<const T> a) {
  return parallel::run_parallel_reduce(a.column_count, 2 * kTileSize, [&](Range column_range) {
    return compute_serial_gram(a.slice_columns(column_range));
  });
}

template <class T>
double compute_inner_product(View<const T> a, View<const T> b) {
  return parallel::run_parallel_reduce(a.column_count, 8 * kTileSize, [&](Range column_range) {
    double total = 0;
    for (Index j = column_range.first; j < column_range.end(); ++j)
      total += map_to_eigen(a).col(j).dot(map_to_eigen(b).col(j));
    return total;
  });
}

#define ISPNMF_INSTANTIATE(T)                                                               \
  template void multiply_columns(View<const T>, const BlockView<T>&, Range, View<T>);       \
  template void add_transposed_product(View<const T>, const BlockView<T>&, Range, View<T>); \
  template void multiply_matrices(View<const T>, View<const T>, View<T>);                   \
  template void multiply_block(View<const T>, const BlockView<T>&, View<T>);                \
  template Matrix<double> compute_gram(View<const T>);                                      \
  template Matrix<double> compute_serial_gram(View<const T>);                               \
  template double compute_inner_product(View<const T>, View<const T>);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::matrix
