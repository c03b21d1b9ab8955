// Kernels for Householder reflections and Givens rotations.

void apply_rank2_update_and_multiply(View<double> a, Range column_range, OuterProduct first_update,
                                     OuterProduct second_update, const double* x, double* y) {
  for (Index j = column_range.first; j < column_range.end(); ++j) {
    double* column = a.get_pointer(0, j);
    const Vec<double> first_factor = broadcast_scalar(first_update.v[j]);
    const Vec<double> second_factor = broadcast_scalar(second_update.v[j]);
    Vec<double> sum = broadcast_scalar(0.0);
    for (Index i = 0; i < a.row_count; i += kLaneCount<double>) {
      Vec<double> entries =
          hn::NegMulAdd(load_vector(first_update.u + i), first_factor, load_vector(column + i));
      entries = hn::NegMulAdd(load_vector(second_update.u + i), second_factor, entries);
      store_vector(entries, column + i);
      sum = hn::MulAdd(entries, load_vector(x + i), sum);
    }
    y[j] = sum_lanes<double>(sum);
  }
}

void apply_rotations(View<double> a, std::span<const Rotation> rotations) {
  for (const Rotation& rotation : rotations) {
    const Vec<double> cos = broadcast_scalar(rotation.cos);
    const Vec<double> sin = broadcast_scalar(rotation.sin);
    double* left_column = a.get_pointer(0, rotation.column_index);
    double* right_column = left_column + a.column_stride;
    for (Index i = 0; i < a.row_count; i += kLaneCount<double>) {
      const Vec<double> left_values = load_vector(left_column + i);
      const Vec<double> right_values = load_vector(right_column + i);
      store_vector(hn::MulAdd(cos, left_values, hn::Mul(sin, right_values)), left_column + i);
      store_vector(hn::NegMulAdd(sin, left_values, hn::Mul(cos, right_values)), right_column + i);
    }
  }
}
