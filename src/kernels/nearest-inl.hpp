// Kernels that find the nearest centre of each point, with one point per SIMD lane.

template <class T>
void find_row_minima(View<const T> a, const T* offsets, bool ignores_sign, View<T> minima) {
  for (Index i = 0; i < a.row_count; i += kLaneCount<T>) {
    Vec<T> min_value = broadcast_scalar(std::numeric_limits<T>::infinity());
    Vec<T> min_index = broadcast_scalar(T{0});
    Vec<T> column_index = min_index;
    for (Index j = 0; j < a.column_count; ++j, column_index = hn::Add(column_index, broadcast_scalar(T{1}))) {
      const Vec<T> entry = load_vector(a.get_pointer(i, j));
      const Vec<T> value =
          hn::Add(ignores_sign ? hn::Neg(hn::Abs(entry)) : entry, broadcast_scalar(offsets[j]));
      min_index = hn::IfThenElse(hn::Lt(value, min_value), column_index, min_index);
      min_value = hn::Min(value, min_value);
    }
    store_vector(min_value, minima.get_pointer(i, 0));
    store_vector(min_index, minima.get_pointer(i, 1));
  }
}

void find_float_row_minima(View<const float> a, const float* offsets, bool ignores_sign, View<float> minima) {
  find_row_minima<float>(a, offsets, ignores_sign, minima);
}

void find_double_row_minima(View<const double> a, const double* offsets, bool ignores_sign,
                            View<double> minima) {
  find_row_minima<double>(a, offsets, ignores_sign, minima);
}
