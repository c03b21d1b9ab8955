#pragma once

#include <algorithm>
#include <cmath>

#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

/// Returns the weight of each stored entry of `x`, which is 0 for NaN, and zeroes the entries of weight 0.
/// Returns no value if there are neither `entry_weights` nor missing entries. A fit saves the unit of its
/// weights in `step_parameters`. Collective.
template <class T>
std::optional<matrix::ColumnBlock<T>> combine_weights_with_mask(const parallel::Communicator& comm,
                                                                matrix::ColumnBlock<T>& x,
                                                                const PreprocessingOptions& options,
                                                                const std::vector<T>& entry_weights,
                                                                ResultData& step_parameters) {
  if (!options.is_weighted &&
      !comm.reduce_any(options.has_nan && Vector<T>::Map(x.values.data(), x.values.size()).hasNaN()))
    return {};
  const bool are_weights_valid =
      !options.is_weighted ||
      (entry_weights.size() == x.values.size() &&
       std::ranges::all_of(entry_weights, [](T w) { return w >= 0 && std::isfinite(w); }));
  const T max_weight =
      options.is_weighted ? comm.reduce_max(entry_weights.empty() ? 0 : std::ranges::max(entry_weights)) : 1;
  if (comm.reduce_any(!are_weights_valid) || max_weight == 0) {
    throw InputError(
        "the weights must be finite, non-negative and not all zero, with one for each stored entry");
  }
  // The implicit zeros of a sparse matrix have weight 1, so the stored weights must keep their scale.
  T weight_unit = x.is_sparse ? 1 : max_weight;
  // New samples get the fit's unit, to which its penalties are relative.
  if (options.is_weighted && !options.stored_parameters) {
    step_parameters.attributes["model"]["weight_unit"] = double{weight_unit};
  } else if (options.is_weighted && !x.is_sparse && options.stored_parameters->attributes.contains("model")) {
    weight_unit = static_cast<T>(
        get_attribute<double>(options.stored_parameters->attributes.at("model"), "weight_unit", max_weight));
  }
  matrix::ColumnBlock<T> weights{x.feature_count, false, x.column_offsets, Buffer<T>(x.values.size()), {}};
  for (std::size_t entry_index = 0; entry_index < x.values.size(); ++entry_index) {
    weights.values[entry_index] = std::isnan(x.values[entry_index]) ? 0
                                  : options.is_weighted             ? entry_weights[entry_index] / weight_unit
                                                                    : 1;
    if (weights.values[entry_index] == 0) x.values[entry_index] = 0;
  }
  return weights;
}

}  // namespace ispnmf::preprocess
