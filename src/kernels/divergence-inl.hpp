// Elementwise kernels for the beta divergence.

/// Clamps `value` from below, so that v^(beta - 2) is finite for all beta >= -1 if the maximum entry of the
/// data is near 1.
template <class T>
HWY_INLINE Vec<T> clamp_above_zero(Vec<T> value) {
  return hn::Max(value, broadcast_scalar(get_min_model_value<T>()));
}

/// Returns base^exponent for a positive `base`. The exponents 0, 1 and -1 are computed without a logarithm.
template <class T>
HWY_INLINE Vec<T> compute_power(Vec<T> base, T exponent) {
  if (exponent == 0) return broadcast_scalar(T{1});
  if (exponent == 1) return base;
  if (exponent == -1) return hn::Div(broadcast_scalar(T{1}), base);
  return hn::Exp(Tag<T>(), hn::Mul(broadcast_scalar(exponent), hn::Log(Tag<T>(), base)));
}

/// Loads one vector from `source`. The lanes beyond `remaining_count` are set to `fill_value`.
template <class T>
HWY_INLINE Vec<T> load_partial_vector(const T* source, Index remaining_count, T fill_value) {
  if (remaining_count >= kLaneCount<T>) return hn::LoadU(Tag<T>(), source);
  HWY_ALIGN T lanes[kLaneCount<T>];
  for (Index lane = 0; lane < kLaneCount<T>; ++lane)
    lanes[lane] = lane < remaining_count ? source[lane] : fill_value;
  return load_vector(lanes);
}

template <class T>
HWY_INLINE void store_partial_vector(Vec<T> value, T* destination, Index remaining_count) {
  if (remaining_count >= kLaneCount<T>) return hn::StoreU(value, Tag<T>(), destination);
  HWY_ALIGN T lanes[kLaneCount<T>];
  store_vector(value, lanes);
  std::copy_n(lanes, remaining_count, destination);
}

template <class T>
void compute_gradient_parts(T beta, EntrySpan<T> entries, T* negative_gradient_part,
                            T* positive_gradient_part) {
  for (Index e = 0, remaining_count = entries.entry_count; remaining_count > 0;
       e += kLaneCount<T>, remaining_count -= kLaneCount<T>) {
    const Vec<T> v =
        clamp_above_zero<T>(load_partial_vector(entries.model_values + e, remaining_count, T{1}));
    Vec<T> weighted_power = compute_power(v, beta - 1);
    if (entries.weights != nullptr)
      weighted_power =
          hn::Mul(weighted_power, load_partial_vector(entries.weights + e, remaining_count, T{0}));
    store_partial_vector(
        hn::Mul(weighted_power, hn::Div(load_partial_vector(entries.x + e, remaining_count, T{0}), v)),
        negative_gradient_part + e, remaining_count);
    if (positive_gradient_part != nullptr)
      store_partial_vector(weighted_power, positive_gradient_part + e, remaining_count);
  }
}

template <class T>
HWY_INLINE Vec<T> compute_divergence(T beta, Vec<T> x, Vec<T> model_values) {
  const Vec<T> residual = hn::Sub(x, model_values);
  if (beta == 2) return hn::Mul(hn::Mul(residual, residual), broadcast_scalar(T{0.5}));
  const Vec<T> v = clamp_above_zero<T>(model_values);
  const Vec<T> ratio = hn::Div(clamp_above_zero<T>(x), v);
  if (beta == 1) return hn::MulSub(x, hn::Log(Tag<T>(), ratio), residual);
  if (beta == 0) return hn::Sub(hn::Sub(ratio, broadcast_scalar(T{1})), hn::Log(Tag<T>(), ratio));
  // (x^beta - v^(beta - 1) (v + beta (x - v))) / (beta (beta - 1))
  const Vec<T> x_power =
      hn::IfThenElseZero(hn::Gt(x, broadcast_scalar(T{0})), compute_power(clamp_above_zero<T>(x), beta));
  return hn::Mul(hn::NegMulAdd(compute_power(v, beta - 1),
                               hn::MulAdd(broadcast_scalar(beta), hn::Sub(x, v), v), x_power),
                 broadcast_scalar(1 / (beta * (beta - 1))));
}

template <class T>
void accumulate_loss(T beta, EntrySpan<T> entries, LossSums& sums) {
  constexpr Index kBlockSize = 1024;  // the number of terms summed in working precision
  for (Index block_start = 0; block_start < entries.entry_count; block_start += kBlockSize) {
    Vec<T> loss = broadcast_scalar(T{0});
    Vec<T> squared_error = loss;
    Vec<T> model_sum = loss;
    Vec<T> model_square_sum = loss;
    for (Index e = block_start; e < std::min(block_start + kBlockSize, entries.entry_count);
         e += kLaneCount<T>) {
      const Index remaining_count = entries.entry_count - e;
      const Vec<T> x = load_partial_vector(entries.x + e, remaining_count, T{0});
      const Vec<T> v = load_partial_vector(entries.model_values + e, remaining_count, T{0});
      const Vec<T> weight =
          entries.weights != nullptr
              ? load_partial_vector(entries.weights + e, remaining_count, T{0})
              : hn::IfThenElseZero(hn::FirstN(Tag<T>(), std::min(remaining_count, kLaneCount<T>)),
                                   broadcast_scalar(T{1}));
      const Vec<T> residual = hn::Sub(x, v);
      loss = hn::MulAdd(weight, compute_divergence(beta, x, v), loss);
      squared_error = hn::MulAdd(hn::Mul(weight, residual), residual, squared_error);
      model_sum = hn::Add(model_sum, v);
      model_square_sum = hn::MulAdd(v, v, model_square_sum);
    }
    sums += {sum_lanes<T>(loss), sum_lanes<T>(squared_error), sum_lanes<T>(model_sum),
             sum_lanes<T>(model_square_sum)};
  }
}

template <class T>
void evaluate_sparse_model(View<const T> wt, SparseView<T> x, View<const T> h, T* model_values) {
  for (Index j = 0; j < x.column_count; ++j) {
    const T* coefficients = h.get_pointer(0, j);
    for (Index e = x.column_offsets[j]; e < x.column_offsets[j + 1]; ++e) {
      const T* basis = wt.data + x.row_indices[e] * wt.column_stride;
      Vec<T> sum = hn::Mul(load_vector(basis), load_vector(coefficients));
      for (Index k = kLaneCount<T>; k < wt.row_count; k += kLaneCount<T>)
        sum = hn::MulAdd(load_vector(basis + k), load_vector(coefficients + k), sum);
      *model_values++ = sum_lanes<T>(sum);
    }
  }
}

template <class T>
void apply_multiplicative_update(T beta, T exponent, MultiplicativeTerms<T> terms, T* factor) {
  const Vec<T> zeros = broadcast_scalar(T{0});
  const Vec<T> min_normal = broadcast_scalar(std::numeric_limits<T>::min());
  for (Index e = 0, remaining_count = terms.entry_count; remaining_count > 0;
       e += kLaneCount<T>, remaining_count -= kLaneCount<T>) {
    const Vec<T> negative_gradient_part =
        hn::Max(load_partial_vector(terms.negative_gradient_part + e, remaining_count, T{0}), zeros);
    const Vec<T> positive_gradient_part =
        load_partial_vector(terms.positive_gradient_part + e, remaining_count, T{0});
    const Vec<T> quadratic_term = terms.quadratic_term != nullptr
                                      ? load_partial_vector(terms.quadratic_term + e, remaining_count, T{0})
                                      : zeros;
    Vec<T> numerator = negative_gradient_part;
    Vec<T> denominator = hn::Add(positive_gradient_part, quadratic_term);
    if (beta == 1 && terms.quadratic_term != nullptr) {
      // Computes the positive root of a t^2 + b t - c without cancellation, where a is the quadratic term, b
      // the positive gradient part and c the negative gradient part.
      const Vec<T> discriminant_root = hn::Sqrt(
          hn::MulAdd(positive_gradient_part, positive_gradient_part,
                     hn::Mul(hn::Mul(broadcast_scalar(T{4}), quadratic_term), negative_gradient_part)));
      numerator = hn::IfThenElse(hn::Gt(positive_gradient_part, zeros),
                                 hn::Add(negative_gradient_part, negative_gradient_part),
                                 hn::Sub(discriminant_root, positive_gradient_part));
      denominator = hn::IfThenElse(hn::Gt(positive_gradient_part, zeros),
                                   hn::Add(discriminant_root, positive_gradient_part),
                                   hn::Add(quadratic_term, quadratic_term));
    }
    const Vec<T> old_factor = load_partial_vector(factor + e, remaining_count, T{0});
    Vec<T> ratio = hn::Min(hn::Div(numerator, hn::Max(denominator, min_normal)),
                           broadcast_scalar(1 / get_min_model_value<T>()));
    if (beta != 1)
      ratio = exponent == T{0.5} ? hn::Sqrt(ratio) : compute_power(hn::Max(ratio, min_normal), exponent);
    const Vec<T> new_factor =
        hn::IfThenElseZero(hn::Gt(numerator, zeros), clamp_above_zero<T>(hn::Mul(old_factor, ratio)));
    store_partial_vector(hn::IfThenElse(hn::Gt(denominator, zeros), new_factor, old_factor), factor + e,
                         remaining_count);
  }
}
