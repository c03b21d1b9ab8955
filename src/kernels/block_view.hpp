#pragma once

#include "kernels/view.hpp"

namespace ispnmf::kernels {

/// A non-owning dense or sparse block of samples. Sample j has the `values` in [column_offsets[j],
/// column_offsets[j + 1]).
template <class T>
struct BlockView {
  Index feature_count = 0;
  Index column_count = 0;
  Index entry_count = 0;
  bool is_sparse = false;
  const Index* column_offsets = nullptr;
  const T* values = nullptr;
  const std::int32_t* feature_indices = nullptr;  ///< sparse only

  Index get_entry_count(Index j) const { return column_offsets[j + 1] - column_offsets[j]; }

  /// Calls visit_entry(feature_index, value) for each stored entry of sample j.
  template <class Visitor>
  void for_each_entry(Index j, Visitor&& visit_entry) const {
    const T* column_values = values + column_offsets[j];
    const Index column_entry_count = get_entry_count(j);
    if (is_sparse) {
      for (Index e = 0; e < column_entry_count; ++e)
        visit_entry(Index{feature_indices[column_offsets[j] + e]}, column_values[e]);
    } else {
      for (Index e = 0; e < column_entry_count; ++e) visit_entry(e, column_values[e]);
    }
  }

  View<const T> get_dense_view(Range range) const {
    return {values + range.first * feature_count, feature_count, range.count, 1, feature_count};
  }
  SparseView<T> get_sparse_view(Range range) const {
    return {column_offsets + range.first, feature_indices, values, range.count};
  }
};

}  // namespace ispnmf::kernels
