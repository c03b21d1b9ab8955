#pragma once

#include <functional>
#include <variant>

#include "core/lists.hpp"
#include "io/streams/stream.hpp"

namespace ispnmf::io {

/// The destination of a read. An integer destination receives -1 for a value that it cannot represent.
using OutputPointer = std::variant<float*, double*, std::int32_t*, Index*>;

OutputPointer advance_pointer(OutputPointer target, Index element_count);

/// Calls `visitor` with the pointer in `target`, which must be a float* or a double*.
template <class Visitor>
void visit_floating_point(OutputPointer target, const Visitor& visitor) {
  if (float** float_pointer = std::get_if<float*>(&target)) return visitor(*float_pointer);
  visitor(std::get<double*>(target));
}

/// The binary encoding of a number in a file.
struct NumberType {
  char kind = 'f';  ///< 'f', 'i' or 'u', as in NumPy's dtype.kind
  Index byte_count = 8;
  bool is_big_endian = false;

  bool is_supported() const;
  std::string get_name() const;
};

[[noreturn]] void throw_complex_type_error(const std::string& array_name);

void convert_numbers(NumberType type, const char* input, Index element_count, OutputPointer output);

/// Converts `row_count` rows of `column_count` numbers. The row strides are in elements.
void convert_rectangle(NumberType type, const char* input, Index input_stride, Index row_count,
                       Index column_count, OutputPointer output, Index output_stride);

/// Reads a row-major array of numbers from a file. A one-dimensional array has one column.
struct DenseArrayReader {
  static constexpr Index kFullExtent = INT32_MAX;

  std::string name = {};
  std::string element_type = "float64";
  Index row_count = 0;
  Index column_count = 1;

  /// Writes the non-empty rectangle `row_range` x `column_range` to the output, in row-major order.
  std::function<void(Range row_range, Range column_range, OutputPointer)> read_rectangle = {};

  /// Reads are most efficient at multiples of these sizes, such as the dimensions of a compressed chunk.
  Index row_block_size = 1;
  Index column_block_size = 1;

  void read_rows(Range row_range, OutputPointer output) const {
    if (row_range.count > 0 && column_count > 0) read_rectangle(row_range, {0, column_count}, output);
  }

  List read_list() const;
};

/// Returns a reader of the contiguous array at `offset` in `stream`. Throws an Error if the array exceeds the
/// stream's size bound. With `is_at_stream_end`, reading the last row verifies a compressed stream's
/// checksum.
DenseArrayReader open_raw_array(std::shared_ptr<Stream> stream, Index offset, NumberType type,
                                Index row_count, Index column_count, bool is_at_stream_end = true);

/// Returns a reader of the in-memory array `data`, whose lifetime `owner` controls.
DenseArrayReader make_memory_array(std::string name, std::shared_ptr<const void> owner, NumberType type,
                                   const void* data, Index row_count, Index column_count);

template <class V>
DenseArrayReader make_memory_array(std::string name, std::shared_ptr<const void> owner, const V* data,
                                   Index row_count, Index column_count) {
  return make_memory_array(std::move(name), std::move(owner), {std::is_integral_v<V> ? 'u' : 'f', sizeof(V)},
                           data, row_count, column_count);
}

/// Returns the product of `extents`, from a file header. Throws an Error on a negative extent or an overflow.
Index compute_checked_product(std::span<const Index> extents);

}  // namespace ispnmf::io
