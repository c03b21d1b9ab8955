// The all-pairs repulsion kernel. Each tile of pairs requires three products: one for the distances, and one
// for the forces on each block. The tile of w_ij^2 stays in the L1 cache.

/// Scratch memory for one tile of local samples, with one sample per lane, and for its accumulators.
template <class T>
struct PairScratch {
  HWY_ALIGN T squared_kernel[kPairTileSize * kPairTileSize];      // w_ij^2 at [j kPairTileSize + i]
  HWY_ALIGN T remote_kernel_sums[kPairTileSize * kLaneCount<T>];  // per-lane partial sums for each j
  HWY_ALIGN T kernel_total[kLaneCount<T>];
  HWY_ALIGN T kernel_sums[kPairTileSize];
  HWY_ALIGN T norm_offsets[kPairTileSize];    // 1 + |y_i|^2, or infinity for padding
  HWY_ALIGN T sample_indices[kPairTileSize];  // the index i, as a T
  PaddedMatrix<T> scaled_points;              // -2 y_i'
  PaddedMatrix<T> forces;
};

/// Converts a register tile of 1 + d_ij at offset (i, j) to w_ij^2, and accumulates the sums of w_ij^2 and
/// w_ij in `scratch`. The divisions overlap the multiply-adds of the next tile.
template <class T, bool kIsSameTile, int kHeight, int kWidth>
HWY_INLINE void apply_cauchy_kernel(const RegisterTile<T, kHeight, kWidth>& tile, Index i, Index j,
                                    PairScratch<T>& scratch) {
  const Vec<T> ones = broadcast_scalar(T{1});
  RegisterTile<T, kHeight, 1> kernel_sums;
  Vec<T> kernel_total = load_vector(scratch.kernel_total);
  ISPNMF_UNROLLED for (int c = 0; c < kWidth; ++c) {
    Vec<T> column_kernel_sum;
    Vec<T> column_square_sum;
    ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) {
      const Index lane = i + v * kLaneCount<T>;
      Vec<T> w = hn::Div(ones, hn::Max(tile.sums[c][v], ones));  // rounding can make d_ij negative
      if constexpr (kIsSameTile) {
        w = hn::IfThenElseZero(hn::Lt(load_vector(scratch.sample_indices + lane),
                                      broadcast_scalar(scratch.sample_indices[j + c])),
                               w);
      }
      const Vec<T> kernel_square = hn::Mul(w, w);
      store_vector(kernel_square, scratch.squared_kernel + (j + c) * kPairTileSize + lane);
      column_kernel_sum = v == 0 ? w : hn::Add(column_kernel_sum, w);
      column_square_sum = v == 0 ? kernel_square : hn::Add(column_square_sum, kernel_square);
      kernel_sums.sums[0][v] = c == 0 ? kernel_square : hn::Add(kernel_sums.sums[0][v], kernel_square);
    }
    kernel_total = hn::Add(kernel_total, column_kernel_sum);
    T* remote_kernel_sums = scratch.remote_kernel_sums + (j + c) * kLaneCount<T>;
    store_vector(i == 0 ? column_square_sum : hn::Add(column_square_sum, load_vector(remote_kernel_sums)),
                 remote_kernel_sums);
  }
  kernel_sums.store_sums(scratch.kernel_sums + i, 0, OutputMode::kAccumulate);
  store_vector(kernel_total, scratch.kernel_total);
}

/// Fills `scratch.squared_kernel` from 1 + d_ij = (1 + |y_i|^2) + |y_j|^2 - 2 y_i'y_j, and returns the sum of
/// w_ij.
template <class T, bool kIsSameTile>
HWY_NOINLINE T evaluate_cauchy_tile(PairScratch<T>& scratch, View<const T> points, const T* norms) {
  constexpr int kHeight = 3;
  constexpr int kWidth = compute_tile_width(kHeight);
  static_assert(kPairTileSize % (kHeight * kLaneCount<T>) == 0 && kPairTileSize % kWidth == 0);
  const T* scaled_points = scratch.scaled_points.get_view().data;
  store_vector(broadcast_scalar(T{0}), scratch.kernel_total);
  for (Index i = 0; i < kPairTileSize; i += kHeight * kLaneCount<T>) {
    for (Index j = 0; j < kPairTileSize; j += kWidth) {
      RegisterTile<T, kHeight, kWidth> tile;
      ISPNMF_UNROLLED for (int c = 0; c < kWidth; ++c) {
        ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) {
          tile.sums[c][v] = hn::Add(load_vector(scratch.norm_offsets + i + v * kLaneCount<T>),
                                    broadcast_scalar(norms[j + c]));
        }
      }
      tile.accumulate_product(scaled_points + i, kPairTileSize, points.get_pointer(0, j), 1,
                              points.column_stride, points.row_count);
      apply_cauchy_kernel<T, kIsSameTile>(tile, i, j, scratch);
    }
  }
  return sum_lanes<T>(load_vector(scratch.kernel_total));
}

template <class T>
void load_tile(View<const T> points, Index sample_count, PairScratch<T>& scratch) {
  scratch.scaled_points.ensure_shape(kPairTileSize, points.row_count);
  scratch.forces.resize_and_zero(kPairTileSize, points.row_count);
  const View<T> scaled_points = scratch.scaled_points.get_view();
  copy_matrix<T>(points.get_transpose(), scaled_points);
  for (Index i = 0; i < kPairTileSize; ++i) {
    scratch.kernel_sums[i] = 0;
    scratch.norm_offsets[i] = i < sample_count ? 1 : std::numeric_limits<T>::infinity();
    scratch.sample_indices[i] = static_cast<T>(i);
  }
  for (Index i = 0; i < kPairTileSize; i += kLaneCount<T>) {
    Vec<T> norm_offset = load_vector(scratch.norm_offsets + i);
    for (Index k = 0; k < points.row_count; ++k) {
      const Vec<T> y = load_vector(scaled_points.get_pointer(i, k));
      norm_offset = hn::MulAdd(y, y, norm_offset);
      store_vector(hn::Mul(y, broadcast_scalar(T{-2})), scaled_points.get_pointer(i, k));
    }
    store_vector(norm_offset, scratch.norm_offsets + i);
  }
}

template <class T>
double accumulate_repulsion(const PointAccumulators<T>& local_block, Index tile_index,
                            const PointAccumulators<T>& remote_block, const T* remote_norms,
                            std::span<const Index> remote_tiles) {
  thread_local PairScratch<T> thread_scratch;
  PairScratch<T>& scratch = thread_scratch;
  const Range local_range{tile_index * kPairTileSize, kPairTileSize};
  const View<const T> local_points = local_block.points.slice_columns(local_range);
  const Index sample_count = std::min(kPairTileSize, local_block.points.column_count - local_range.first);
  const View<const T> squared_kernel =
      make_padded_view<const T>(scratch.squared_kernel, kPairTileSize, kPairTileSize);
  load_tile(local_points, sample_count, scratch);

  double kernel_sum = 0;
  for (const Index remote_tile : remote_tiles) {
    const Range remote_range{remote_tile * kPairTileSize, kPairTileSize};
    const View<const T> remote_points = remote_block.points.slice_columns(remote_range);
    kernel_sum +=
        remote_points.data == local_points.data
            ? evaluate_cauchy_tile<T, true>(scratch, remote_points, remote_norms + remote_range.first)
            : evaluate_cauchy_tile<T, false>(scratch, remote_points, remote_norms + remote_range.first);
    multiply_block<T>(squared_kernel, remote_points.get_transpose(), scratch.forces.get_view(),
                      OutputMode::kAccumulate);
    multiply_block<T>(local_points, squared_kernel, remote_block.forces.slice_columns(remote_range),
                      OutputMode::kAccumulate);
    for (Index j = 0; j < kPairTileSize; ++j) {
      remote_block.kernel_sums[remote_range.first + j] +=
          sum_lanes<T>(load_vector(scratch.remote_kernel_sums + j * kLaneCount<T>));
    }
  }

  thread_local PaddedMatrix<T> transposed_forces;
  transposed_forces.ensure_shape(local_block.points.row_count, kPairTileSize);
  const View<T> forces = transposed_forces.get_view();
  copy_matrix<T>(scratch.forces.get_view().get_transpose(), forces);
  for (Index i = 0; i < sample_count; ++i) {
    local_block.kernel_sums[local_range.first + i] += scratch.kernel_sums[i];
    for (Index k = 0; k < forces.row_count; k += kLaneCount<T>) {
      add_to_memory(load_vector(forces.get_pointer(k, i)),
                    local_block.forces.get_pointer(k, local_range.first + i));
    }
  }
  return kernel_sum;
}
