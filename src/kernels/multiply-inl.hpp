// Kernels for the dense matrix product.

/// Computes the product for one panel of `kHeight` vectors, starting at column `j`. The remaining columns use
/// narrower tiles.
template <class T, int kHeight, int kWidth = compute_tile_width(kHeight)>
HWY_NOINLINE void multiply_panel(const View<const T>& a, const View<const T>& b, const View<T>& c,
                                 OutputMode output_mode, Index j = 0) {
  for (; j + kWidth <= b.column_count; j += kWidth) {
    RegisterTile<T, kHeight, kWidth> tile;
    tile.zero_sums();
    tile.accumulate_product(a.data, a.column_stride, b.get_pointer(0, j), b.row_stride, b.column_stride,
                            a.column_count);
    tile.store_sums(c.get_pointer(0, j), c.column_stride, output_mode);
  }
  if constexpr (kWidth > 1) {
    if (j < b.column_count) multiply_panel<T, kHeight, kWidth - 1>(a, b, c, output_mode, j);
  }
}

constexpr int kMaxTileHeight = kAccumulatorCount == 12 ? 3 : 4;

/// Multiplies operands that fit in cache. The panels have nearly equal heights, because a short panel is
/// inefficient.
template <class T>
HWY_INLINE void multiply_block(View<const T> a, const View<const T>& b, View<T> c, OutputMode output_mode) {
  for (Index remaining_vector_count = ceil_div(a.row_count, kLaneCount<T>); remaining_vector_count > 0;) {
    const Index panel_height = remaining_vector_count == kMaxTileHeight + 1
                                   ? remaining_vector_count / 2
                                   : std::min<Index>(remaining_vector_count, kMaxTileHeight);
    if (panel_height == 1) multiply_panel<T, 1>(a, b, c, output_mode);
    if (panel_height == 2) multiply_panel<T, 2>(a, b, c, output_mode);
    if (panel_height == 3) multiply_panel<T, 3>(a, b, c, output_mode);
    if (panel_height == 4) multiply_panel<T, kMaxTileHeight>(a, b, c, output_mode);
    a.data += panel_height * kLaneCount<T>;
    c.data += panel_height * kLaneCount<T>;
    remaining_vector_count -= panel_height;
  }
}

template <class T>
void multiply_dense(View<const T> a, View<const T> b, View<T> c, OutputMode output_mode) {
  // The block size along the inner dimension is fixed, so the rounding of an entry is independent of the
  // other columns in the call.
  constexpr Index kDepthBlockSize = 1024;
  constexpr Index kColumnBlockSize = 24;  // a multiple of every full tile width
  if (a.column_count == 0 && output_mode == OutputMode::kOverwrite) {
    for (Index j = 0; j < c.column_count; ++j) std::fill_n(c.get_pointer(0, j), c.row_count, T{0});
  }
  for (Index k = 0; k < a.column_count; k += kDepthBlockSize) {
    const Range depth_range = Range{0, a.column_count}.get_subrange(k, kDepthBlockSize);
    for (Index j = 0; j < b.column_count; j += kColumnBlockSize) {
      const Range column_range = Range{0, b.column_count}.get_subrange(j, kColumnBlockSize);
      multiply_block(a.slice_columns(depth_range), b.slice_rows(depth_range).slice_columns(column_range),
                     c.slice_columns(column_range), k == 0 ? output_mode : OutputMode::kAccumulate);
    }
  }
}
