// Kernels that copy a matrix between memory layouts.

/// Transposes a square block whose rows are 16 bytes long.
template <class T>
HWY_INLINE void transpose_block(const T* source, Index source_stride, T* destination,
                                Index destination_stride) {
  constexpr int kBlockSize = 16 / sizeof(T);
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < kBlockSize * kBlockSize; ++i)
    destination[i / kBlockSize * destination_stride + i % kBlockSize] =
        source[i % kBlockSize * source_stride + i / kBlockSize];
#else
  const hn::FixedTag<T, kBlockSize> tag;
  hn::Vec<decltype(tag)> vectors[kBlockSize];
  hn::Vec<decltype(tag)> shuffled_vectors[kBlockSize];
  ISPNMF_UNROLLED for (int i = 0; i < kBlockSize; ++i) vectors[i] =
      hn::LoadU(tag, source + i * source_stride);
  // Each perfect shuffle rotates the bits of an entry's index by one.
  ISPNMF_UNROLLED for (int round_index = 1; round_index < kBlockSize; round_index *= 2) {
    ISPNMF_UNROLLED for (int i = 0; i < kBlockSize; i += 2) {
      shuffled_vectors[i] = hn::InterleaveLower(tag, vectors[i / 2], vectors[(i + kBlockSize) / 2]);
      shuffled_vectors[i + 1] = hn::InterleaveUpper(tag, vectors[i / 2], vectors[(i + kBlockSize) / 2]);
    }
    ISPNMF_UNROLLED for (int i = 0; i < kBlockSize; ++i) vectors[i] = shuffled_vectors[i];
  }
  ISPNMF_UNROLLED for (int i = 0; i < kBlockSize; ++i)
      hn::StoreU(vectors[i], tag, destination + i * destination_stride);
#endif
}

template <class T>
void copy_entries(View<const T> source, View<T> destination) {
  for (Index j = 0; j < source.column_count; ++j) {
    for (Index i = 0; i < source.row_count; ++i) *destination.get_pointer(i, j) = *source.get_pointer(i, j);
  }
}

template <class T>
void copy_matrix(View<const T> source, View<T> destination) {
  if (destination.row_stride != 1) {
    source = source.get_transpose();
    destination = destination.get_transpose();
  }
  if (destination.row_stride != 1 || source.row_stride == 1 || source.column_stride != 1)
    return copy_entries(source, destination);

  constexpr Index kBlockSize = 16 / sizeof(T);
  const Range row_range{0, source.row_count / kBlockSize * kBlockSize};
  const Range column_range{0, source.column_count / kBlockSize * kBlockSize};
  for (Index j = 0; j < column_range.count; j += kBlockSize) {
    for (Index i = 0; i < row_range.count; i += kBlockSize) {
      transpose_block(source.get_pointer(i, j), source.row_stride, destination.get_pointer(i, j),
                      destination.column_stride);
    }
  }
  const Range remainder_rows{row_range.count, source.row_count - row_range.count};
  const Range remainder_columns{column_range.count, source.column_count - column_range.count};
  if (remainder_rows.count > 0)
    copy_entries(source.slice_rows(remainder_rows), destination.slice_rows(remainder_rows));
  copy_entries(source.slice_rows(row_range).slice_columns(remainder_columns),
               destination.slice_rows(row_range).slice_columns(remainder_columns));
}
