#include "matrix/column_block.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace ispnmf::matrix {

template <class T>
void ColumnBlock<T>::retain_columns(std::span<const Index> retained_indices) {
  if (std::ssize(retained_indices) == get_column_count()) return;
  Buffer<Index> new_offsets{0};
  for (const Index j : retained_indices) {
    const Index destination_offset = new_offsets.back();
    if (destination_offset != column_offsets[j]) {
      std::copy_n(values.data() + column_offsets[j], get_entry_count(j), values.data() + destination_offset);
      if (is_sparse)
        std::copy_n(feature_indices.data() + column_offsets[j], get_entry_count(j),
                    feature_indices.data() + destination_offset);
    }
    new_offsets.push_back(destination_offset + get_entry_count(j));
  }
  column_offsets = std::move(new_offsets);
  values.resize(column_offsets.back());
  if (is_sparse) feature_indices.resize(column_offsets.back());
}

template <class T>
void ColumnBlock<T>::retain_features(std::span<const Index> retained_indices) {
  if (std::ssize(retained_indices) == feature_count) return;
  std::vector<std::int32_t> new_indices(feature_count, -1);
  for (std::int32_t i = 0; i < std::ssize(retained_indices); ++i) new_indices[retained_indices[i]] = i;
  Index source_offset = 0;
  Index destination_offset = 0;
  for (Index j = 0; j < get_column_count(); ++j) {
    if (is_sparse) {
      // Every entry is copied, and then overwritten if it is removed, which avoids an unpredictable branch.
      for (Index e = source_offset; e < column_offsets[j + 1]; ++e) {
        const std::int32_t new_index = new_indices[feature_indices[e]];
        values[destination_offset] = values[e];
        feature_indices[destination_offset] = new_index;
        destination_offset += new_index >= 0 ? 1 : 0;
      }
    } else {
      for (const Index i : retained_indices) values[destination_offset++] = values[source_offset + i];
    }
    source_offset = std::exchange(column_offsets[j + 1], destination_offset);
  }
  feature_count = std::ssize(retained_indices);
  values.resize(destination_offset);
  if (is_sparse) feature_indices.resize(destination_offset);
  if (2 * destination_offset > source_offset) return;
  values.shrink_to_fit();
  feature_indices.shrink_to_fit();
}

template <class T>
void ColumnBlock<T>::sort_and_merge_entries() {
  std::vector<std::pair<std::int32_t, T>> entries;
  Index source_offset = 0;
  for (Index j = 0; j < get_column_count(); ++j) {
    const Index end_offset = column_offsets[j + 1];
    const bool is_sorted =
        std::adjacent_find(feature_indices.data() + source_offset, feature_indices.data() + end_offset,
                           std::greater_equal<>()) == feature_indices.data() + end_offset;
    if (source_offset != column_offsets[j] || !is_sorted) {
      entries.clear();
      for (Index e = source_offset; e < end_offset; ++e) entries.emplace_back(feature_indices[e], values[e]);
      std::ranges::stable_sort(entries, {}, &std::pair<std::int32_t, T>::first);
      Index destination_offset = column_offsets[j];
      for (const auto& [feature_index, value] : entries) {
        if (destination_offset > column_offsets[j] &&
            feature_indices[destination_offset - 1] == feature_index) {
          values[destination_offset - 1] += value;
        } else {
          feature_indices[destination_offset] = feature_index;
          values[destination_offset++] = value;
        }
      }
      column_offsets[j + 1] = destination_offset;
    }
    source_offset = end_offset;
  }
  values.resize(column_offsets.back());
  feature_indices.resize(column_offsets.back());
}

template struct ColumnBlock<float>;
template struct ColumnBlock<double>;

}  // namespace ispnmf::matrix
