#include "io/streams/stream.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <format>
#include <optional>

#include "core/buffer.hpp"
#include "io/streams/descriptor.hpp"

namespace ispnmf::io {
namespace {

constexpr Index kStreamBufferSize = Index{1} << 17;

std::uint8_t* cast_to_uint8(char* bytes) {
  return reinterpret_cast<std::uint8_t*>(bytes);
}

class FileStream final : public Stream {
 public:
  explicit FileStream(const std::filesystem::path& path)
      : file_(path, O_RDONLY), file_size_(lseek(file_, 0, SEEK_END)) {}

  Index get_size_bound() const override { return file_size_; }

  Index read_bytes(Index offset, std::span<char> output) override {
    Index total_bytes_read = 0;
    while (total_bytes_read < std::ssize(output)) {
      const Index bytes_read = pread(file_, &output[total_bytes_read], output.size() - total_bytes_read,
                                     offset + total_bytes_read);
      if (bytes_read == 0) break;
      if (bytes_read < 0 && errno != EINTR) throw_system_error("read the file");
      total_bytes_read += std::max<Index>(bytes_read, 0);
    }
    return total_bytes_read;
  }

 private:
  FileDescriptor file_;
  Index file_size_;
};

class MemoryStream final : public Stream {
 public:
  explicit MemoryStream(std::shared_ptr<const std::string> bytes) : bytes_(std::move(bytes)) {}

  Index get_size_bound() const override { return std::ssize(*bytes_); }

  Index read_bytes(Index offset, std::span<char> output) override {
    return static_cast<Index>(bytes_->copy(output.data(), output.size(), std::min(offset, get_size_bound())));
  }

 private:
  std::shared_ptr<const std::string> bytes_;
};

class Inflater final : public SequentialStream {
 public:
  Inflater(std::shared_ptr<Stream> compressed_input, std::uint32_t wrapper_format, ContentType content_type,
           Index start_offset = 0, std::optional<std::uint32_t> expected_checksum = {})
      : compressed_input_(std::move(compressed_input)),
        wrapper_format_(wrapper_format),
        content_type_(content_type),
        start_offset_(start_offset),
        expected_checksum_(expected_checksum) {}

  Index get_size_bound() const override {
    return std::min(compressed_input_->get_size_bound(), INT64_MAX / kMaxDeflateRatio) * kMaxDeflateRatio;
  }

 private:
  void restart_stream() override {
    isal_inflate_init(&state_);
    state_.crc_flag = wrapper_format_;
    input_offset_ = start_offset_;
    output_size_ = 0;
  }

  /// Buffers at least kMaxGzipHeaderSize input bytes, so that a gzip header is never split across reads.
  void refill_input_buffer() {
    constexpr Index kMaxGzipHeaderSize = 4096;
    const Index buffered_byte_count = state_.avail_in;
    if (buffered_byte_count >= kMaxGzipHeaderSize) return;
    std::copy_n(state_.next_in, buffered_byte_count, cast_to_uint8(input_buffer_.data()));
    const Index bytes_read =
        compressed_input_->read_bytes(input_offset_, std::span(input_buffer_).subspan(buffered_byte_count));
    input_offset_ += bytes_read;
    state_.next_in = cast_to_uint8(input_buffer_.data());
    state_.avail_in = buffered_byte_count + bytes_read;
  }

  /// Skips the zero bytes with which block devices and some writers pad a gzip member. Returns false at the
  /// end of the input.
  bool seek_next_member() {
    for (; state_.avail_in > 0 && *state_.next_in == 0; refill_input_buffer()) {
      while (state_.avail_in > 0 && *state_.next_in == 0) {
        ++state_.next_in;
        --state_.avail_in;
      }
    }
    return state_.avail_in > 0;
  }

  void check_text_size() const {
    constexpr Index kUnconditionalSize = Index{64} << 20;
    constexpr Index kMaxTextRatio = 400;
    if (output_size_ > std::max(kUnconditionalSize, kMaxTextRatio * (input_offset_ - state_.avail_in)))
      throw Error(
          std::format("the text unpacks to more than {} MB and more than {} times its compressed size, "
                      "which is the limit; if the file is valid, decompress it first",
                      kUnconditionalSize >> 20, kMaxTextRatio));
  }

  Index read_next_bytes(std::span<char> output) override {
    const auto output_capacity = static_cast<std::uint32_t>(std::min<std::size_t>(output.size(), INT32_MAX));
    state_.next_out = cast_to_uint8(output.data());
    state_.avail_out = output_capacity;
    while (state_.avail_out == output_capacity) {
      refill_input_buffer();
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        // bgzip and `cat` concatenate several gzip members in one file.
        if (wrapper_format_ != ISAL_GZIP || !seek_next_member()) break;
        isal_inflate_reset(&state_);
      }
      const std::uint32_t input_byte_count = state_.avail_in;
      const bool is_valid = isal_inflate(&state_) == ISAL_DECOMP_OK;
      const bool is_finished = state_.block_state == ISAL_BLOCK_FINISH;
      if (!is_valid || (is_finished && expected_checksum_.value_or(state_.crc) != state_.crc))
        throw Error("corrupt compressed data: invalid deflate stream or checksum mismatch");
      if (!is_finished && state_.avail_out == output_capacity && state_.avail_in == input_byte_count)
        throw Error(
            std::format("truncated file: the compressed stream is incomplete at byte {}", input_offset_));
    }
    output_size_ += output_capacity - state_.avail_out;
    if (content_type_ == ContentType::kText) check_text_size();
    return output_capacity - state_.avail_out;
  }

  std::shared_ptr<Stream> compressed_input_;
  std::uint32_t wrapper_format_;
  ContentType content_type_;
  Index start_offset_;
  std::optional<std::uint32_t> expected_checksum_;  // for raw deflate data, which has no trailer
  Buffer<char> input_buffer_ =
      Buffer<char>(std::min(kStreamBufferSize, compressed_input_->get_size_bound()) + 1);
  Index input_offset_ = 0;
  Index output_size_ = 0;
  inflate_state state_{};
};

}  // namespace

void Stream::read_exact_bytes(Index offset, std::span<char> output) {
  if (read_bytes(offset, output) < std::ssize(output))
    throw Error(std::format("truncated file: cannot read {} bytes at offset {}", output.size(), offset));
}

std::string Stream::read_string(Index offset, Index max_length) {
  std::string text(max_length, '\0');
  text.resize(read_bytes(offset, text));
  return text;
}

Index SequentialStream::read_bytes(Index offset, std::span<char> output) {
  if (offset < position_) {
    restart_stream();
    position_ = 0;
  }
  Buffer<char> skip_buffer(std::min(offset - position_, kStreamBufferSize));
  while (position_ < offset + std::ssize(output)) {
    const Index bytes_read = read_next_bytes(
        position_ < offset ? std::span(skip_buffer).first(std::min(offset - position_, kStreamBufferSize))
                           : output.subspan(position_ - offset));
    if (bytes_read == 0) break;
    position_ += bytes_read;
  }
  return std::max<Index>(position_ - offset, 0);
}

std::shared_ptr<Stream> open_raw_stream(const std::filesystem::path& path) {
  return std::make_shared<FileStream>(path);
}

std::shared_ptr<Stream> open_stream(const std::filesystem::path& path, ContentType content_type) {
  const std::shared_ptr<Stream> file = open_raw_stream(path);
  return file->read_string(0, 2) == "\x1f\x8b" ? std::make_shared<Inflater>(file, ISAL_GZIP, content_type)
                                               : file;
}

std::shared_ptr<Stream> open_memory_stream(std::shared_ptr<const std::string> bytes) {
  return std::make_shared<MemoryStream>(std::move(bytes));
}

std::shared_ptr<Stream> open_deflate_stream(std::shared_ptr<Stream> compressed_input,
                                            std::uint32_t expected_checksum, ContentType content_type) {
  return std::make_shared<Inflater>(std::move(compressed_input), ISAL_GZIP_NO_HDR, content_type, 0,
                                    expected_checksum);
}

std::shared_ptr<Stream> open_zlib_stream(std::shared_ptr<Stream> compressed_input, Index offset) {
  return std::make_shared<Inflater>(std::move(compressed_input), ISAL_ZLIB, ContentType::kBinary, offset);
}

bool inflate_block(std::span<char> compressed_input, std::span<char> output) {
  inflate_state state;
  isal_inflate_init(&state);
  state.crc_flag = ISAL_ZLIB;
  state.next_in = cast_to_uint8(compressed_input.data());
  state.avail_in = compressed_input.size();
  state.next_out = cast_to_uint8(output.data());
  state.avail_out = output.size();
  return isal_inflate_stateless(&state) == ISAL_DECOMP_OK && state.avail_out == 0;
}

}  // namespace ispnmf::io
