// The register tile that all dense kernels use.
//
// Like all -inl.hpp files, this file is included only by kernels.cpp, once per instruction set, inside the
// namespace of that instruction set.

template <class T>
using Tag = hn::ScalableTag<T>;

template <class T>
using Vec = hn::Vec<Tag<T>>;

template <class T>
constexpr Index kLaneCount = hn::MaxLanes(Tag<T>());

/// The accumulators of a tile use three quarters of the vector registers; the operands use the remainder.
constexpr int kAccumulatorCount = HWY_ARCH_X86 && kLaneCount<float> < 16 ? 12 : 24;

/// Returns the column count of a tile of height `vector_count`. More than 8 columns would exhaust the address
/// registers.
constexpr int compute_tile_width(int vector_count) {
  return std::min(8, kAccumulatorCount / vector_count);
}

template <class T>
HWY_INLINE Vec<T> load_vector(const T* source) {
  return hn::Load(Tag<T>(), source);
}

template <class T>
HWY_INLINE void store_vector(Vec<T> value, T* destination) {
  hn::Store(value, Tag<T>(), destination);
}

template <class T>
HWY_INLINE void add_to_memory(Vec<T> value, T* destination) {
  store_vector(hn::Add(value, load_vector(destination)), destination);
}

template <class T>
HWY_INLINE Vec<T> broadcast_scalar(T value) {
  return hn::Set(Tag<T>(), value);
}

template <class T>
HWY_INLINE T sum_lanes(Vec<T> value) {
  return hn::GetLane(hn::SumOfLanes(Tag<T>(), value));
}

/// A tile of accumulators in registers, with `kWidth` columns of `kHeight` vectors each.
template <class T, int kHeight, int kWidth>
struct RegisterTile {
  Vec<T> sums[kWidth][kHeight];

  HWY_INLINE void zero_sums() {
    ISPNMF_UNROLLED for (int j = 0; j < kWidth; ++j) {
      ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) sums[j][v] = broadcast_scalar(T{0});
    }
  }

  /// Computes sums += A B over `term_count` terms, in order. Loads vectors from the columns of A and
  /// broadcasts scalars from the rows of B.
  HWY_INLINE void accumulate_product(const T* a, Index a_stride, const T* b, Index b_row_stride,
                                     Index b_column_stride, Index term_count) {
    do {
      Vec<T> column[kHeight];
      ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) column[v] = load_vector(a + v * kLaneCount<T>);
      ISPNMF_UNROLLED for (int j = 0; j < kWidth; ++j) {
        const Vec<T> scalar = broadcast_scalar(b[j * b_column_stride]);
        ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) sums[j][v] =
            hn::MulAdd(column[v], scalar, sums[j][v]);
      }
      a += a_stride;
      b += b_row_stride;
    } while (--term_count > 0);
  }

  HWY_INLINE void store_sums(T* c, Index c_stride, OutputMode output_mode) const {
    ISPNMF_UNROLLED for (int j = 0; j < kWidth; ++j) {
      ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) {
        T* destination = c + j * c_stride + v * kLaneCount<T>;
        store_vector(output_mode == OutputMode::kAccumulate ? hn::Add(sums[j][v], load_vector(destination))
                                                            : sums[j][v],
                     destination);
      }
    }
  }
};

template <class T>
double run_peak_benchmark(Index step_count) {
  Vec<T> accumulators[kAccumulatorCount];
  ISPNMF_UNROLLED for (int c = 0; c < kAccumulatorCount; ++c) accumulators[c] =
      broadcast_scalar(static_cast<T>(c + step_count));
  const Vec<T> half_vector = broadcast_scalar(T{0.5});
  for (Index step = 0; step < step_count; ++step) {
    ISPNMF_UNROLLED for (Vec<T>& value : accumulators) value = hn::MulAdd(value, half_vector, half_vector);
  }
  ISPNMF_UNROLLED for (int c = 1; c < kAccumulatorCount; ++c) accumulators[0] =
      hn::Add(accumulators[0], accumulators[c]);
  [[maybe_unused]] const volatile T volatile_sink = sum_lanes<T>(accumulators[0]);
  return 2.0 * kAccumulatorCount * kLaneCount<T> * static_cast<double>(step_count);
}
