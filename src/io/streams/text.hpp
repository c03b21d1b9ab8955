#pragma once

#include <fast_float/fast_float.h>

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/buffer.hpp"
#include "core/strings.hpp"
#include "io/streams/text_file.hpp"

namespace ispnmf::io {

/// A block of complete lines. The last byte is a line feed, which serves as the sentinel of every scan.
struct TextBlock {
  Index offset = 0;
  Buffer<char> bytes;

  const char* begin() const { return bytes.data(); }
  const char* end() const { return bytes.data() + bytes.size(); }
};

/// Reads the lines of a TextFile. Skips the byte-order mark, and accepts LF, CRLF or CR line
/// endings.
class TextReader {
 public:
  explicit TextReader(TextFile file);
  explicit TextReader(const std::filesystem::path& path, const std::string& encoding = {})
      : TextReader(find_text_file(path, {.encoding = encoding})) {}

  /// Returns the next line without its line ending. The view is valid until the next call.
  std::optional<std::string_view> read_next_line();

  /// Reads into `block` one or more lines that start before `end_offset`. Returns false if there are none.
  bool read_next_block(TextBlock& block, Index end_offset);

  void read_block(Range byte_range, TextBlock& block);
  void seek_to_offset(Index byte_offset, Index preceding_line_count = 0);

  Index get_offset() const { return buffer_offset_ + position_; }
  Index get_line_number() const { return line_number_; }
  const Stream& get_stream() const { return *stream_; }

  /// Throws an Error with the number of the line that contains `position`, followed by `cause`. Thread-safe.
  [[noreturn]] void throw_line_error(const TextBlock& block, const char* position,
                                     const std::string& cause) const;

 private:
  Index read_bytes(Index byte_offset, std::span<char> output);

  /// Buffers the next complete line and returns its length, or -1 at the end of the file.
  Index buffer_next_line();

  TextFile file_;
  std::shared_ptr<Stream> stream_;
  bool has_cr_line_endings_ = false;
  Buffer<char> buffer_;
  Index buffer_offset_ = 0;  // the stream offset of buffer_[0]
  Index position_ = 0;
  Index line_number_ = 0;
};

/// A sparse index from record numbers (such as table rows) to byte offsets, with one entry per 256 KiB or
/// more.
class RecordIndex {
 public:
  /// `index_entries` contains (byte offset, record index) pairs. The last pair marks the end of the file.
  RecordIndex(std::shared_ptr<TextReader> text_reader, std::vector<Index> index_entries)
      : text_reader_(std::move(text_reader)), index_entries_(std::move(index_entries)) {}

  /// Call once per record in file order, and with `is_forced` for the end of the file.
  static void add_index_entry(std::vector<Index>& index_entries, Index offset, Index record_index,
                              bool is_forced = false);

  /// Calls decode_block(block, its record range) concurrently for each block that overlaps `record_range`.
  void for_each_block(Range record_range, const std::function<void(const TextBlock&, Range)>& decode_block);

 private:
  Index get_block_offset(Index block_index) const { return index_entries_[2 * block_index]; }
  Index get_first_record(Index block_index) const { return index_entries_[2 * block_index + 1]; }

  std::shared_ptr<TextReader> text_reader_;
  std::vector<Index> index_entries_;
  TextBlock cached_block_;  // consecutive calls often overlap, and gzip cannot seek backward
};

inline bool is_digit(char character) {
  return static_cast<unsigned char>(character - '0') < 10;
}

/// Parses the number at `start` into `value`, correctly rounded. Returns its end, or null if there is no
/// number.
inline const char* parse_number(const char* start, const char* end, char decimal_separator, double& value) {
  constexpr Index kMaxExactDigitCount = 15;
  const char* cursor = start;
  const char* digits_end = std::min(end - start, kMaxExactDigitCount) + start;
  Index integer_value = 0;
  for (; cursor < digits_end && is_digit(*cursor); ++cursor)
    integer_value = 10 * integer_value + (*cursor - '0');
  if (cursor > start && cursor < digits_end && *cursor != decimal_separator && *cursor != 'e' &&
      *cursor != 'E') {
    value = static_cast<double>(integer_value);
    return cursor;
  }
  if (end - start > 1 && start[0] == '+' && start[1] != '-') ++start;
  const auto [number_end, parse_error] = fast_float::from_chars_advanced(
      start, end, value, fast_float::parse_options(fast_float::chars_format::general, decimal_separator));
  return parse_error == std::errc::invalid_argument ? nullptr : number_end;
}

/// Returns the value if all of `text` parses as one number, and nullopt otherwise.
std::optional<double> try_parse_number(std::string_view text, char decimal_separator = '.');

std::string to_utf8(const std::u32string& text);

/// Returns `text` unchanged. Throws an Error that names `line_number` if it is not valid UTF-8.
std::string validate_utf8(std::string text, Index line_number);

}  // namespace ispnmf::io
