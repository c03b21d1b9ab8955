// Products with a matrix in CSC format. One panel of a dense column stays in registers during the loop over
// the nonzeros of a sparse column.

constexpr int kMaxSparsePanelHeight = 8;

template <class T, int kHeight = kMaxSparsePanelHeight>
void multiply_sparse(View<const T> a, SparseView<T> x, View<T> c) {
  constexpr Index kPanelRowCount = kHeight * kLaneCount<T>;
  for (; a.row_count > kPanelRowCount - kLaneCount<T>;
       a.row_count -= kPanelRowCount, a.data += kPanelRowCount, c.data += kPanelRowCount) {
    for (Index j = 0; j < x.column_count; ++j) {
      RegisterTile<T, kHeight, 1> tile;
      tile.zero_sums();
      for (Index e = x.column_offsets[j]; e < x.column_offsets[j + 1]; ++e) {
        tile.accumulate_product(a.data + x.row_indices[e] * a.column_stride, 0, x.values + e, 0, 0, 1);
      }
      tile.store_sums(c.get_pointer(0, j), 0, OutputMode::kOverwrite);
    }
  }
  if constexpr (kHeight > 1) multiply_sparse<T, kHeight - 1>(a, x, c);
}

template <class T, int kHeight = kMaxSparsePanelHeight>
void add_sparse_transposed_product(View<const T> a, SparseView<T> x, View<T> c) {
  constexpr Index kPanelRowCount = kHeight * kLaneCount<T>;
  for (; a.row_count > kPanelRowCount - kLaneCount<T>;
       a.row_count -= kPanelRowCount, a.data += kPanelRowCount, c.data += kPanelRowCount) {
    for (Index j = 0; j < x.column_count; ++j) {
      Vec<T> column[kHeight];
      ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) column[v] =
          load_vector(a.get_pointer(0, j) + v * kLaneCount<T>);
      for (Index e = x.column_offsets[j], end_offset = x.column_offsets[j + 1]; e < end_offset; ++e) {
        const Vec<T> value = broadcast_scalar(x.values[e]);
        T* sum = c.data + x.row_indices[e] * c.column_stride;
        ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) {
          store_vector(hn::MulAdd(column[v], value, load_vector(sum + v * kLaneCount<T>)),
                       sum + v * kLaneCount<T>);
        }
      }
    }
  }
  if constexpr (kHeight > 1) add_sparse_transposed_product<T, kHeight - 1>(a, x, c);
}
