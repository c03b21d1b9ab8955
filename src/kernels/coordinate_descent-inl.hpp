// Coordinate descent kernels. Each SIMD lane solves one column, so the columns are transposed into strips.

constexpr int kStripVectorCount = kAccumulatorCount / kDescentBlockSize;

template <class T>
constexpr Index kStripSize = kStripVectorCount * kLaneCount<T>;

/// Runs one cycle: h_k = max(0, (b_k - sum_{j != k} G_jk h_j) / curvature_k) for k in ascending order. The
/// strips `b`, `inverse_curvature` and `h` have one column per component.
template <class T>
HWY_NOINLINE void run_descent_cycle(const SplitGram<T>& gram, View<const T> b,
                                    View<const T> inverse_curvature, View<T> h) {
  const View<const T> off_block_entries = gram.off_block_entries.get_view();
  const View<const T> in_block_entries = gram.in_block_entries.get_view();
  const Vec<T> zeros = broadcast_scalar(T{0});
  constexpr Index kStride = pad_row_count<T>(kStripSize<T>);
  for (Index block_start = 0; block_start < gram.rank; block_start += kDescentBlockSize) {
    RegisterTile<T, kStripVectorCount, kDescentBlockSize> cross_terms;
    cross_terms.zero_sums();
    cross_terms.accumulate_product(h.data, kStride, off_block_entries.get_pointer(0, block_start), 1,
                                   off_block_entries.column_stride, gram.rank);
    ISPNMF_UNROLLED for (int k = 0; k < kDescentBlockSize; ++k) {
      ISPNMF_UNROLLED for (int v = 0; v < kStripVectorCount; ++v) {
        const Index offset = (block_start + k) * kStride + v * kLaneCount<T>;
        const Vec<T> scale = load_vector(inverse_curvature.data + offset);
        const Vec<T> minimizer =
            hn::Max(hn::Mul(hn::Sub(load_vector(b.data + offset), cross_terms.sums[k][v]), scale), zeros);
        const Vec<T> value = hn::IfThenElse(hn::Eq(scale, zeros), load_vector(h.data + offset), minimizer);
        store_vector(value, h.data + offset);
        ISPNMF_UNROLLED for (int next_component_index = k + 1; next_component_index < kDescentBlockSize;
                             ++next_component_index) {
          const T coupling =
              in_block_entries
                  .data[(block_start + next_component_index) * pad_row_count<T>(kDescentBlockSize) + k];
          cross_terms.sums[next_component_index][v] =
              hn::MulAdd(value, broadcast_scalar(coupling), cross_terms.sums[next_component_index][v]);
        }
      }
    }
  }
}

/// Sets `inverse_curvature` to 1 / (G_kk + shift_j), or to 0 where the denominator is below `min_curvature`.
template <class T>
void invert_curvature(const SplitGram<T>& gram, const T* shift, View<T> inverse_curvature) {
  const Vec<T> min_curvature = broadcast_scalar(std::sqrt(std::numeric_limits<T>::min()));
  for (Index k = 0; k < gram.rank; ++k) {
    const Vec<T> diagonal =
        broadcast_scalar(*gram.in_block_entries.get_view().get_pointer(k % kDescentBlockSize, k));
    for (Index lane = 0; lane < kStripSize<T>; lane += kLaneCount<T>) {
      const Vec<T> curvature = hn::Add(diagonal, load_vector(shift + lane));
      store_vector(
          hn::IfThenElseZero(hn::Gt(curvature, min_curvature), hn::Div(broadcast_scalar(T{1}), curvature)),
          inverse_curvature.get_pointer(lane, k));
    }
  }
}

template <class T>
void run_coordinate_descent(const SplitGram<T>& gram, View<const T> b, const T* shift, int cycle_count,
                            View<T> h) {
  const Index padded_rank = round_up(gram.rank, kDescentBlockSize);
  thread_local PaddedMatrix<T> scratch;
  scratch.resize_and_zero(kStripSize<T>, 3 * padded_rank + 1);
  const View<T> b_strip = scratch.get_view().slice_columns({0, gram.rank});
  const View<T> h_strip = scratch.get_view().slice_columns({padded_rank, gram.rank});
  const View<T> inverse_curvature = scratch.get_view().slice_columns({2 * padded_rank, gram.rank});
  T* shift_strip = scratch.get_view().get_pointer(0, 3 * padded_rank);

  for (Index j = 0; j < h.column_count; j += kStripSize<T>) {
    const Range column_range = Range{0, h.column_count}.get_subrange(j, kStripSize<T>);
    const Range lane_range{0, column_range.count};
    if (shift != nullptr) std::copy_n(shift + j, column_range.count, shift_strip);
    if (shift != nullptr || j == 0) invert_curvature(gram, shift_strip, inverse_curvature);
    copy_matrix<T>(b.slice_columns(column_range).get_transpose(), b_strip.slice_rows(lane_range));
    copy_matrix<T>(h.slice_columns(column_range).get_transpose(), h_strip.slice_rows(lane_range));
    for (int cycle = 0; cycle < cycle_count; ++cycle)
      run_descent_cycle<T>(gram, b_strip, inverse_curvature, h_strip);
    copy_matrix<T>(h_strip.slice_rows(lane_range).get_transpose(), h.slice_columns(column_range));
  }
}
