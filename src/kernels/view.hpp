#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "core/buffer.hpp"
#include "core/index.hpp"

namespace ispnmf::kernels {

/// A non-owning strided matrix view: entry (i, j) is data[i row_stride + j column_stride].
template <class T>
struct View {
  T* data = nullptr;
  Index row_count = 0;
  Index column_count = 0;
  Index row_stride = 1;
  Index column_stride = 0;

  View() = default;
  constexpr View(T* first_entry_pointer, Index height, Index width, Index row_increment,
                 Index column_increment)
      : data(first_entry_pointer),
        row_count(height),
        column_count(width),
        row_stride(row_increment),
        column_stride(column_increment) {}

  template <class U>
    requires std::same_as<const U, T>
  View(const View<U>& other)
      : View(other.data, other.row_count, other.column_count, other.row_stride, other.column_stride) {}

  /// Constructs a view of any Eigen matrix, block or map.
  template <class M>
    requires requires(M& matrix) {
      { matrix.data() } -> std::convertible_to<T*>;
      matrix.rowStride();
    }
  View(M&& matrix)  // NOLINT(bugprone-forwarding-reference-overload): the constraint excludes View
      : View(matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()) {}

  constexpr T& operator()(Index i, Index j) const { return *get_pointer(i, j); }
  constexpr T* get_pointer(Index i, Index j) const { return data + i * row_stride + j * column_stride; }
  View get_transpose() const { return {data, column_count, row_count, column_stride, row_stride}; }
  View slice_columns(Range range) const {
    return {get_pointer(0, range.first), row_count, range.count, row_stride, column_stride};
  }
  View slice_rows(Range range) const {
    return {get_pointer(range.first, 0), range.count, column_count, row_stride, column_stride};
  }
};

/// Returns the column stride of a padded view, whose columns are aligned to cache lines and zero-filled
/// beyond `row_count`. The stride is independent of the instruction set, so processes on different CPUs can
/// exchange padded blocks.
template <class T>
constexpr Index pad_row_count(Index row_count) {
  return round_up(row_count, kCacheLineBytes / sizeof(T));
}

template <class T>
View<T> make_padded_view(T* data, Index row_count, Index column_count) {
  return {data, row_count, column_count, 1, pad_row_count<T>(row_count)};
}

/// A padded matrix that owns its storage.
template <class T>
class PaddedMatrix {
 public:
  PaddedMatrix() = default;
  PaddedMatrix(Index row_count, Index column_count) { resize_and_zero(row_count, column_count); }

  /// Sets the shape to `row_count` x `column_count` and all entries to zero, reusing the allocation.
  void resize_and_zero(Index row_count, Index column_count) {
    row_count_ = row_count;
    column_count_ = column_count;
    storage_.assign(pad_row_count<T>(row_count) * column_count, T{0});
  }

  /// Calls `resize_and_zero` only if the shape differs. For scratch memory that will be overwritten.
  void ensure_shape(Index row_count, Index column_count) {
    if (row_count != row_count_ || column_count != column_count_) resize_and_zero(row_count, column_count);
  }

  View<T> get_view() { return make_padded_view(storage_.data(), row_count_, column_count_); }
  View<const T> get_view() const { return make_padded_view(storage_.data(), row_count_, column_count_); }

 private:
  Index row_count_ = 0;
  Index column_count_ = 0;
  Buffer<T> storage_;
};

/// A non-owning CSC matrix: column j has the entries [column_offsets[j], column_offsets[j + 1]).
template <class T>
struct SparseView {
  const Index* column_offsets = nullptr;
  const std::int32_t* row_indices = nullptr;
  const T* values = nullptr;
  Index column_count = 0;
};

}  // namespace ispnmf::kernels
