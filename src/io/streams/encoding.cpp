#include "io/streams/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <format>

#include "core/strings.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

class DecodedStream final : public SequentialStream {
 public:
  DecodedStream(std::shared_ptr<Stream> input, std::string encoding)
      : input_(std::move(input)), encoding_(std::move(encoding)) {}

  Index get_size_bound() const override {
    return std::min(input_->get_size_bound(), INT64_MAX / kMaxExpansionFactor) * kMaxExpansionFactor;
  }

 private:
  static constexpr Index kMaxExpansionFactor = 4;
  static constexpr Index kInputChunkSize = Index{1} << 16;

  void restart_stream() override {
    // A suffix such as //IGNORE would make iconv drop invalid bytes.
    iconv_t descriptor = iconv_open("UTF-8", encoding_.contains('/') ? "?" : encoding_.c_str());
    if (reinterpret_cast<std::intptr_t>(descriptor) == -1)
      throw Error(
          std::format("unknown --encoding {}; `iconv -l` lists the names", format_excerpt(encoding_)));
    converter_ = std::shared_ptr<void>(descriptor, iconv_close);
    input_offset_ = 0;
    pending_input_.clear();
    pending_output_.clear();
  }

  Index read_next_bytes(std::span<char> output) override {
    while (pending_output_.empty()) {
      if (!convert_next_chunk()) return 0;
    }
    const std::size_t byte_count = pending_output_.copy(output.data(), output.size());
    pending_output_.erase(0, byte_count);
    return static_cast<Index>(byte_count);
  }

  /// Fills `pending_output_`. Returns false at the end of the input.
  bool convert_next_chunk() {
    const std::string chunk = input_->read_string(input_offset_, kInputChunkSize);
    input_offset_ += std::ssize(chunk);
    pending_input_ += chunk;
    if (pending_input_.empty()) return false;
    pending_output_.resize(kMaxExpansionFactor * pending_input_.size());
    char* input_cursor = pending_input_.data();
    char* output_cursor = pending_output_.data();
    std::size_t remaining_input = pending_input_.size();
    std::size_t remaining_output = pending_output_.size();
    const bool has_failed = iconv(converter_.get(), &input_cursor, &remaining_input, &output_cursor,
                                  &remaining_output) == static_cast<std::size_t>(-1);
    // EINVAL means that the chunk ends inside a character, which the next chunk completes.
    if (has_failed && (errno != EINVAL || chunk.empty()))
      throw Error(std::format("the bytes at offset {} are not valid {}; check --encoding",
                              input_offset_ - static_cast<Index>(remaining_input), encoding_));
    pending_input_.erase(0, pending_input_.size() - remaining_input);
    pending_output_.resize(pending_output_.size() - remaining_output);
    return true;
  }

  std::shared_ptr<Stream> input_;
  std::string encoding_;
  std::shared_ptr<void> converter_;
  Index input_offset_ = 0;
  std::string pending_input_;
  std::string pending_output_;
};

}  // namespace

std::shared_ptr<Stream> open_decoded_stream(std::shared_ptr<Stream> input, const std::string& encoding) {
  return std::make_shared<DecodedStream>(std::move(input), encoding);
}

}  // namespace ispnmf::io
