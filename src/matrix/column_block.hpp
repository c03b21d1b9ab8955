#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "core/dense.hpp"
#include "kernels/block_view.hpp"

namespace ispnmf::matrix {

/// A dense or sparse block of samples in local memory. Sample j has the `values` in [column_offsets[j],
/// column_offsets[j + 1]).
template <class T>
struct ColumnBlock {
  Index feature_count = 0;
  bool is_sparse = false;
  Buffer<Index> column_offsets{0};
  Buffer<T> values;
  Buffer<std::int32_t> feature_indices;  ///< sparse only; ascending within each sample

  /// Returns a dense block of `feature_count` x `column_count` uninitialized values.
  static ColumnBlock make_dense_block(Index feature_count, Index column_count) {
    ColumnBlock block{
        feature_count, false, Buffer<Index>(column_count + 1), Buffer<T>(feature_count * column_count), {}};
    for (Index j = 0; j <= column_count; ++j) block.column_offsets[j] = j * feature_count;
    return block;
  }

  /// Removes all columns and sets the feature count and the storage format. Retains the allocations.
  void clear_columns(Index new_feature_count, bool new_is_sparse) {
    feature_count = new_feature_count;
    is_sparse = new_is_sparse;
    column_offsets.assign(1, 0);
    values.clear();
    feature_indices.clear();
  }

  Index get_column_count() const { return std::ssize(column_offsets) - 1; }
  Index get_entry_count(Index j) const { return column_offsets[j + 1] - column_offsets[j]; }

  Eigen::Map<Vector<T>> get_column_values(Index j) {
    return {values.data() + column_offsets[j], get_entry_count(j)};
  }
  Eigen::Map<const Vector<T>> get_column_values(Index j) const {
    return {values.data() + column_offsets[j], get_entry_count(j)};
  }

  kernels::BlockView<T> get_view() const {
    return {feature_count,         get_column_count(), std::ssize(values),    is_sparse,
            column_offsets.data(), values.data(),      feature_indices.data()};
  }

  /// Calls visit_entry(feature_index, value) for each stored entry of sample j.
  template <class Visitor>
  void for_each_entry(Index j, Visitor&& visit_entry) const {
    get_view().for_each_entry(j, visit_entry);
  }

  void append_column(const ColumnBlock& source, Index j) { append_column(source.get_view(), j); }
  void append_column(const kernels::BlockView<T>& source, Index j) {
    values.insert(values.end(), source.values + source.column_offsets[j],
                  source.values + source.column_offsets[j + 1]);
    if (is_sparse) {
      feature_indices.insert(feature_indices.end(), source.feature_indices + source.column_offsets[j],
                             source.feature_indices + source.column_offsets[j + 1]);
    }
    column_offsets.push_back(std::ssize(values));
  }

  /// Removes, in place, all samples except those at `retained_indices`, which must be ascending.
  void retain_columns(std::span<const Index> retained_indices);

  /// Removes all features except those at `retained_indices`, which must be ascending. Frees the memory if
  /// that removes most entries.
  void retain_features(std::span<const Index> retained_indices);

  /// Sorts the entries of each sparse sample by feature index and sums duplicates, in place.
  void sort_and_merge_entries();

  kernels::View<const T> get_dense_view(Range range) const { return get_view().get_dense_view(range); }

  /// Returns the minimum number of samples per thread for a loop with a low cost per entry.
  Index get_grain_size() const { return 1 + get_column_count() * 32768 / (std::ssize(values) + 1); }
};

/// Returns the first sample of range `partition_index` of `partition_count` ranges of equal cost, where the
/// cost of a sample is 1 plus its stored entry count. `get_offset(j)` is the number of entries before sample
/// j.
template <class OffsetFunction>
Index find_partition_boundary(Index sample_count, const OffsetFunction& get_offset, Index partition_index,
                              Index partition_count) {
  const Index target_weight =
      Range{0, get_offset(sample_count) + sample_count}.get_partition(partition_index, partition_count).first;
  Index low = 0;
  for (Index high = sample_count; low < high;) {
    const Index middle = (low + high) / 2;
    if (get_offset(middle) + middle < target_weight) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Returns column range `partition_index` of `partition_count` ranges with nearly equal stored entry counts.
template <class T>
Range get_balanced_partition(const kernels::BlockView<T>& x, Index partition_index, Index partition_count) {
  const auto get_offset = [&x](Index j) { return x.column_offsets[j]; };
  const Index first_index =
      find_partition_boundary(x.column_count, get_offset, partition_index, partition_count);
  return {first_index,
          find_partition_boundary(x.column_count, get_offset, partition_index + 1, partition_count) -
              first_index};
}

}  // namespace ispnmf::matrix
