#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include <span>
#include <string>

#include "core/index.hpp"

namespace ispnmf::io {

/// The maximum compression ratio of deflate, the algorithm of gzip, zip and PNG.
inline constexpr Index kMaxDeflateRatio = 1032;

/// Compressed text has a limit on its decompressed size. A binary format declares its size in its header.
enum class ContentType { kBinary, kText };

/// A read-only byte stream over a file or its decompressed contents.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Reads from `offset` into `output`. Returns the byte count, which is less than `output.size()` only at
  /// the end of the stream.
  virtual Index read_bytes(Index offset, std::span<char> output) = 0;

  /// Returns the size in bytes, or for a compressed stream an upper bound on the decompressed size.
  virtual Index get_size_bound() const = 0;

  /// If false, reads are not thread-safe, and reading at a lower offset restarts the stream.
  virtual bool supports_random_access() const { return true; }

  /// Fills `output` from `offset`. Throws an Error if the stream ends first.
  void read_exact_bytes(Index offset, std::span<char> output);
  std::string read_string(Index offset, Index max_length);
};

/// A forward-only stream. It emulates a backward seek by restarting from offset 0.
class SequentialStream : public Stream {
 public:
  Index read_bytes(Index offset, std::span<char> output) final;
  bool supports_random_access() const final { return false; }

 private:
  virtual void restart_stream() = 0;

  /// Reads up to `output.size()` bytes and returns their count, which is 0 at the end of the stream.
  virtual Index read_next_bytes(std::span<char> output) = 0;

  Index position_ = INT64_MAX;
};

std::shared_ptr<Stream> open_raw_stream(const std::filesystem::path& path);

/// Opens `path`, with transparent decompression if it has the gzip signature.
std::shared_ptr<Stream> open_stream(const std::filesystem::path& path,
                                    ContentType content_type = ContentType::kBinary);

/// Returns a stream over `bytes`.
std::shared_ptr<Stream> open_memory_stream(std::shared_ptr<const std::string> bytes);

/// Decompresses the raw deflate data of a zip member, and verifies its CRC-32 against `expected_checksum`.
std::shared_ptr<Stream> open_deflate_stream(std::shared_ptr<Stream> compressed_input,
                                            std::uint32_t expected_checksum, ContentType content_type);

/// Decompresses the zlib data that starts at `offset` in `compressed_input`.
std::shared_ptr<Stream> open_zlib_stream(std::shared_ptr<Stream> compressed_input, Index offset);

/// Decompresses one complete zlib block. Returns false unless it is valid and fills `output` exactly.
bool inflate_block(std::span<char> compressed_input, std::span<char> output);

}  // namespace ispnmf::io
