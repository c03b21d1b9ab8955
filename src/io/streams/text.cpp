#include "io/streams/text.hpp"

#include <format>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>
#include <utility>

#include "io/streams/pipeline.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

constexpr Index kTextBlockSize = Index{1} << 18;
constexpr Index kMaxLineLength = Index{1} << 28;

}  // namespace

TextReader::TextReader(TextFile file) : file_(std::move(file)), stream_(file_.open_contents()) {
  std::string prefix = stream_->read_string(0, 4096);
  if (prefix.starts_with("\xFF\xFE") || prefix.starts_with("\xFE\xFF"))
    throw Error("the encoding is UTF-16, expected UTF-8; pass --encoding utf-16");
  if (prefix.contains('\0'))
    throw Error(
        "unknown format: the file is neither UTF-8 text nor in a supported binary format; if it is "
        "text, pass its encoding, such as --encoding utf-16le");
  if (prefix.starts_with("\xEF\xBB\xBF")) buffer_offset_ = 3;
  // Classic Mac OS files end lines with CR only. Extend the prefix, as the first line may exceed 4096 bytes.
  while (!prefix.contains('\n') && std::ranges::count(prefix, '\r') < 3 &&
         std::ssize(prefix) < kMaxLineLength) {
    const std::string next_chunk = stream_->read_string(std::ssize(prefix), std::ssize(prefix));
    if (next_chunk.empty()) break;
    prefix += next_chunk;
  }
  has_cr_line_endings_ = !prefix.contains('\n');
}

Index TextReader::read_bytes(Index byte_offset, std::span<char> output) {
  const Index bytes_read = stream_->read_bytes(byte_offset, output);
  if (has_cr_line_endings_) std::ranges::replace(output.first(bytes_read), '\r', '\n');
  return bytes_read;
}

Index TextReader::buffer_next_line() {
  for (Index searched_length = 0;;) {
    const std::string_view remaining_text(buffer_.data() + position_, buffer_.size() - position_);
    if (const auto newline_index = remaining_text.find('\n', searched_length);
        newline_index != std::string_view::npos)
      return static_cast<Index>(newline_index);
    searched_length = std::ssize(remaining_text);
    if (searched_length > kMaxLineLength) throw Error("a line exceeds the maximum length of 256 MB");
    buffer_.erase(buffer_.begin(), buffer_.begin() + position_);
    buffer_offset_ += std::exchange(position_, 0);
    buffer_.resize(searched_length + std::min(kTextBlockSize, stream_->get_size_bound()));
    buffer_.resize(searched_length +
                   read_bytes(buffer_offset_ + searched_length, std::span(buffer_).subspan(searched_length)));
    if (buffer_.empty()) return -1;
    if (std::ssize(buffer_) == searched_length) buffer_.push_back('\n');
  }
}

std::optional<std::string_view> TextReader::read_next_line() {
  const Index length = buffer_next_line();
  if (length < 0) return {};
  std::string_view line(&buffer_[position_], length);
  position_ += length + 1;
  ++line_number_;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool TextReader::read_next_block(TextBlock& block, Index end_offset) {
  if (get_offset() >= end_offset || buffer_next_line() < 0) return false;
  const std::string_view remaining_text(&buffer_[position_], buffer_.size() - position_);
  const auto last_newline_index = static_cast<Index>(
      std::min(remaining_text.find('\n', end_offset - get_offset() - 1), remaining_text.rfind('\n')));
  block.offset = get_offset();
  block.bytes.resize(last_newline_index + 1);
  std::memcpy(block.bytes.data(), remaining_text.data(), last_newline_index + 1);
  position_ += last_newline_index + 1;
  return true;
}

void TextReader::read_block(Range byte_range, TextBlock& block) {
  block.offset = byte_range.first;
  block.bytes.resize(byte_range.count + 1);
  block.bytes.resize(read_bytes(byte_range.first, std::span(block.bytes).first(byte_range.count)));
  if (block.bytes.empty() || block.bytes.back() != '\n') block.bytes.push_back('\n');
}

void TextReader::seek_to_offset(Index byte_offset, Index preceding_line_count) {
  buffer_.clear();
  buffer_offset_ = byte_offset;
  position_ = 0;
  line_number_ = preceding_line_count;
}

void TextReader::throw_line_error(const TextBlock& block, const char* position,
                                  const std::string& cause) const {
  Index line_number = 1 + std::count(block.begin(), position, '\n');
  TextReader second_reader(file_);
  for (TextBlock preceding_block; second_reader.read_next_block(preceding_block, block.offset);)
    line_number += std::ranges::count(preceding_block.bytes, '\n');
  throw Error(std::format("line {}{}", line_number, cause));
}

void RecordIndex::add_index_entry(std::vector<Index>& index_entries, Index offset, Index record_index,
                                  bool is_forced) {
  if (index_entries.empty() || is_forced ||
      offset - index_entries[index_entries.size() - 2] >= kTextBlockSize)
    index_entries.insert(index_entries.end(), {offset, record_index});
}

void RecordIndex::for_each_block(Range record_range,
                                 const std::function<void(const TextBlock&, Range)>& decode_block) {
  const auto find_block = [&](Index record_index) {
    Index low = 0;
    for (Index high = std::ssize(index_entries_) / 2 - 1; high - low > 1;) {
      const Index middle = (low + high) / 2;
      (get_first_record(middle) <= record_index ? low : high) = middle;
    }
    return low;
  };
  const Index first_block_index = find_block(record_range.first);
  const Index last_block_index = find_block(record_range.end() - 1);
  using WorkItem = std::pair<TextBlock, Range>;
  const auto fetch_item = [&](Index item_index, WorkItem& item) {
    const Index block_index = first_block_index + item_index;
    if (block_index > last_block_index) return false;
    item.second = {get_first_record(block_index),
                   get_first_record(block_index + 1) - get_first_record(block_index)};
    if (!cached_block_.bytes.empty() && cached_block_.offset == get_block_offset(block_index)) {
      item.first = cached_block_;
    } else {
      text_reader_->read_block(
          {get_block_offset(block_index), get_block_offset(block_index + 1) - get_block_offset(block_index)},
          item.first);
      if (block_index == last_block_index) cached_block_ = item.first;
    }
    return true;
  };
  run_pipeline<WorkItem>(get_block_offset(last_block_index + 1) - get_block_offset(first_block_index),
                         fetch_item, [&](const WorkItem& item) { decode_block(item.first, item.second); });
}

std::optional<double> try_parse_number(std::string_view text, char decimal_separator) {
  double value = 0;
  const char* end = text.data() + text.size();
  if (text.empty() || parse_number(text.data(), end, decimal_separator, value) != end) return {};
  return value;
}

std::string to_utf8(const std::u32string& text) {
  return boost::locale::conv::utf_to_utf<char>(text);
}

std::string validate_utf8(std::string text, Index line_number) {
  const auto is_ascii = [](unsigned char character) { return character < 128; };
  if (std::ranges::all_of(text, is_ascii) || boost::locale::conv::utf_to_utf<char>(text) == text) return text;
  throw Error(std::format(
      "line {}: {} is not UTF-8; pass the file's encoding, such as --encoding cp1252 for Excel on Windows",
      line_number, format_excerpt(text)));
}

}  // namespace ispnmf::io
