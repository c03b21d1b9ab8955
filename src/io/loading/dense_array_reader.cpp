#include "io/loading/dense_array_reader.hpp"

#include <format>

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "core/buffer.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::io {
namespace {

template <class OutputType, class InputType>
OutputType convert_value(InputType value) {
  if constexpr (std::is_same_v<InputType, Eigen::half>) {
    return convert_value<OutputType>(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<OutputType>) {
    return static_cast<OutputType>(value);
  } else if constexpr (std::is_integral_v<InputType>) {
    return std::in_range<OutputType>(value) ? static_cast<OutputType>(value) : -1;
  } else {
    const bool is_in_range = std::abs(value) < static_cast<InputType>(std::numeric_limits<OutputType>::max());
    return is_in_range && value == std::floor(value) ? static_cast<OutputType>(value) : -1;
  }
}

template <class InputType, class OutputType>
void convert_elements(bool is_big_endian, const char* input, Index element_count, OutputType* output) {
  const auto convert_all_elements = [&](const auto& reorder_bytes) {
    for (Index element_index = 0; element_index < element_count; ++element_index) {
      std::array<char, sizeof(InputType)> bytes;
      std::memcpy(bytes.data(), input + element_index * sizeof(InputType), sizeof(InputType));
      reorder_bytes(bytes);
      InputType value;
      std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof(InputType));
      output[element_index] = convert_value<OutputType>(value);
    }
  };
  if (is_big_endian)
    return convert_all_elements([](auto& bytes) { std::reverse(bytes.begin(), bytes.end()); });
  convert_all_elements([](auto& /*bytes*/) {});
}

/// Converts from the InputType whose size equals `type.byte_count`.
template <class... InputType>
void convert_by_element_size(NumberType type, const char* input, Index element_count, OutputPointer target) {
  const auto convert_to_output = [&](auto* output) {
    ((sizeof(InputType) == type.byte_count
          ? convert_elements<InputType>(type.is_big_endian, input, element_count, output)
          : void()),
     ...);
  };
  std::visit(convert_to_output, target);
}

/// Returns `target` as a byte pointer if its element type equals `type`, so that no conversion is needed, and
/// null otherwise.
char* get_direct_read_buffer(NumberType type, OutputPointer target) {
  const auto get_byte_pointer = [&]<class OutputType>(OutputType* output) {
    const bool is_same_type =
        type.kind == (std::is_integral_v<OutputType> ? 'i' : 'f') && type.byte_count == sizeof(OutputType);
    return is_same_type && !type.is_big_endian ? reinterpret_cast<char*>(output) : nullptr;
  };
  return std::visit(get_byte_pointer, target);
}

struct RawArrayReader {
  std::shared_ptr<Stream> stream;
  Index offset;
  NumberType type;
  Index row_count;
  Index column_count;
  bool is_at_stream_end;

  Index compute_offset(Index row, Index column) const {
    return offset + (row * column_count + column) * type.byte_count;
  }

  void read_rectangle(Range row_range, Range column_range, OutputPointer output) const {
    char* direct_buffer = column_range.count == column_count ? get_direct_read_buffer(type, output) : nullptr;
    if (direct_buffer != nullptr)
      return stream->read_exact_bytes(
          compute_offset(row_range.first, 0),
          std::span(direct_buffer, row_range.count * column_count * type.byte_count));

    // Reading unrequested columns of less than kPageSize bytes costs less than one read call per row.
    constexpr Index kPageSize = 4096;
    constexpr Index kCacheBlockSize = Index{1} << 17;
    const Index rows_per_block = (column_count - column_range.count) * type.byte_count < kPageSize
                                     ? ceil_div(kCacheBlockSize, column_count * type.byte_count)
                                     : 1;
    Buffer<char> bytes;
    for (Index first_row_index = row_range.first; first_row_index < row_range.end();
         first_row_index += rows_per_block) {
      const Index block_row_count = row_range.get_subrange(first_row_index, rows_per_block).count;
      bytes.resize(((block_row_count - 1) * column_count + column_range.count) * type.byte_count);
      stream->read_exact_bytes(compute_offset(first_row_index, column_range.first), bytes);
      convert_rectangle(type, bytes.data(), column_count, block_row_count, column_range.count,
                        advance_pointer(output, (first_row_index - row_range.first) * column_range.count),
                        column_range.count);
    }
  }

  void operator()(Range row_range, Range column_range, OutputPointer output) const {
    if (!stream->supports_random_access()) {
      read_rectangle(row_range, column_range, output);
      // Read past the data and any padding, so that the stream verifies its trailing checksum.
      if (row_range.end() == row_count && is_at_stream_end)
        stream->read_string(compute_offset(row_count, 0), 8);
      return;
    }
    constexpr Index kNumbersPerThread = Index{1} << 20;
    parallel::run_parallel_for(
        row_range.count, ceil_div(kNumbersPerThread, column_range.count), [&](Range local_range) {
          read_rectangle({row_range.first + local_range.first, local_range.count}, column_range,
                         advance_pointer(output, local_range.first * column_range.count));
        });
  }
};

}  // namespace

OutputPointer advance_pointer(OutputPointer target, Index element_count) {
  return std::visit([element_count](auto* output) { return OutputPointer(output + element_count); }, target);
}

bool NumberType::is_supported() const {
  const bool has_supported_size = byte_count == 2 || byte_count == 4 || byte_count == 8;
  return kind == 'f' ? has_supported_size
                     : (kind == 'i' || kind == 'u') && (has_supported_size || byte_count == 1);
}

std::string NumberType::get_name() const {
  if (kind == 'f') return std::format("float{}", 8 * byte_count);
  return std::format("{}int{}", kind == 'u' ? "u" : "", 8 * byte_count);
}

void throw_complex_type_error(const std::string& array_name) {
  throw Error(array_name + " contains complex numbers, expected real numbers");
}

void convert_numbers(NumberType type, const char* input, Index element_count, OutputPointer output) {
  static_assert(std::endian::native == std::endian::little);
  if (type.kind == 'f')
    return convert_by_element_size<Eigen::half, float, double>(type, input, element_count, output);
  if (type.kind == 'i')
    return convert_by_element_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(
        type, input, element_count, output);
  convert_by_element_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(type, input,
                                                                                     element_count, output);
}

void convert_rectangle(NumberType type, const char* input, Index input_stride, Index row_count,
                       Index column_count, OutputPointer output, Index output_stride) {
  const Index rows_per_copy = column_count == input_stride && column_count == output_stride ? row_count : 1;
  for (Index row = 0; row < row_count; row += rows_per_copy) {
    convert_numbers(type, input + row * input_stride * type.byte_count, rows_per_copy * column_count,
                    advance_pointer(output, row * output_stride));
  }
}

List DenseArrayReader::read_list() const {
  // Allocate incrementally: the header of a compressed file may declare far more elements than the file has.
  std::vector<double> numbers;
  const Index rows_per_block =
      round_up(ceil_div(Index{1} << 20, std::max<Index>(column_count, 1)), row_block_size);
  for (Index first_row_index = 0; first_row_index < row_count; first_row_index += rows_per_block) {
    const Range block_rows = Range{0, row_count}.get_subrange(first_row_index, rows_per_block);
    numbers.resize(block_rows.end() * column_count);
    read_rows(block_rows, numbers.data() + first_row_index * column_count);
  }
  return narrow_to_integers(std::move(numbers));
}

Index compute_checked_product(std::span<const Index> extents) {
  Index product = 1;
  for (const Index extent : extents) {
    if (extent < 0 || __builtin_mul_overflow(product, extent, &product))
      throw Error(std::format("invalid shape {} in the header: an extent is negative or the size overflows",
                              join_values(extents, " x ")));
  }
  return product;
}

DenseArrayReader make_memory_array(std::string name, std::shared_ptr<const void> owner, NumberType type,
                                   const void* data, Index row_count, Index column_count) {
  const auto read_rectangle = [owner = std::move(owner), data, type, column_count](
                                  Range row_range, Range column_range, OutputPointer output) {
    const Index offset = (row_range.first * column_count + column_range.first) * type.byte_count;
    convert_rectangle(type, static_cast<const char*>(data) + offset, column_count, row_range.count,
                      column_range.count, output, column_range.count);
  };
  return {std::move(name), type.get_name(), row_count, column_count, read_rectangle};
}

DenseArrayReader open_raw_array(std::shared_ptr<Stream> stream, Index offset, NumberType type,
                                Index row_count, Index column_count, bool is_at_stream_end) {
  if (compute_checked_product(std::array{row_count, column_count, type.byte_count}) >
      stream->get_size_bound() - offset) {
    throw Error(std::format(
        "truncated file: the header declares {} x {} values of type {}, but the data has at most {} bytes",
        row_count, column_count, type.get_name(), stream->get_size_bound() - offset));
  }
  const Index column_block_size = stream->supports_random_access() ? 1 : DenseArrayReader::kFullExtent;
  return {.element_type = type.get_name(),
          .row_count = row_count,
          .column_count = column_count,
          .read_rectangle =
              RawArrayReader{std::move(stream), offset, type, row_count, column_count, is_at_stream_end},
          .column_block_size = column_block_size};
}

}  // namespace ispnmf::io
