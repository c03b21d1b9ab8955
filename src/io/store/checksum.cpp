#include "io/store/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/buffer.hpp"
#include "io/store/file_visibility.hpp"
#include "io/streams/descriptor.hpp"

namespace ispnmf::io {
namespace {

static_assert(std::endian::native == std::endian::little, "the trailer is stored little-endian");

struct ChecksumTrailer {
  std::array<char, 8> magic{'i', 's', 'p', 'n', 'm', 'f', 's', '1'};
  Index length = 0;
  std::uint64_t hash = 0;  // the sum of XXH3 over blocks of 1 MiB, each seeded with its block index

  bool operator==(const ChecksumTrailer&) const = default;
};

constexpr Index kChecksumBlockSize = Index{1} << 20;

/// Returns the digest of the parts of `block`, which starts at `block_offset`, that lie in `byte_ranges`.
WriteDigest compute_block_digest(std::span<const char> block, Index block_offset,
                                 const std::vector<Range>& byte_ranges) {
  WriteDigest digest = 0;
  for (const Range byte_range : byte_ranges) {
    const Index first_offset = std::max(byte_range.first, block_offset);
    const Index byte_count = std::min(byte_range.end(), block_offset + std::ssize(block)) - first_offset;
    if (byte_count > 0)
      digest += compute_write_digest(block.subspan(first_offset - block_offset, byte_count), first_offset);
  }
  return digest;
}

/// Returns the trailer of the first `length` bytes of `path`. Throws an Error if they do not match `record`.
/// Skips the blocks before `first_offset`.
ChecksumTrailer compute_checksum(const parallel::Communicator& comm, const std::filesystem::path& path,
                                 Index length, const WriteRecord& record = {}, Index first_offset = 0) {
  std::uint64_t local_hash = 0;
  WriteDigest local_digest = 0;
  comm.run_and_propagate_errors([&] {
    const FileDescriptor file(path, O_RDONLY);
    Buffer<char> block(kChecksumBlockSize);
    const Index first_block_index = first_offset / kChecksumBlockSize;
    const Range block_range =
        Range{first_block_index, ceil_div(length, kChecksumBlockSize) - first_block_index}.get_partition(
            comm.get_rank(), comm.get_size());
    for (Index block_index = block_range.first; block_index < block_range.end(); ++block_index) {
      const Range byte_range =
          Range{0, length}.get_subrange(block_index * kChecksumBlockSize, kChecksumBlockSize);
      errno = EIO;
      if (pread(file, block.data(), byte_range.count, byte_range.first) != byte_range.count)
        throw_system_error("read " + path.string());
      local_hash += XXH3_64bits_withSeed(block.data(), byte_range.count, block_index);
      local_digest += compute_block_digest(std::span(block.data(), byte_range.count), byte_range.first,
                                           record.byte_ranges);
    }
  });
  if (std::ranges::fold_left(comm.all_gather(local_digest), WriteDigest{0}, std::plus()) != record.digest)
    throw Error("the file system did not store the bytes that the processes wrote");
  ChecksumTrailer trailer{.length = length};
  for (const std::uint64_t partial_hash : comm.all_gather(local_hash)) trailer.hash += partial_hash;
  return trailer;
}

Index broadcast_file_size(const parallel::Communicator& comm, const std::filesystem::path& path) {
  Index size = 0;
  comm.run_on_root([&] { size = lseek(FileDescriptor(path, O_RDONLY), 0, SEEK_END); });
  comm.broadcast_value(size);
  return size;
}

}  // namespace

void verify_written_bytes(const parallel::Communicator& comm, const std::filesystem::path& path,
                          const WriteRecord& record) {
  if (record.byte_ranges.empty()) return;
  compute_checksum(comm, path, broadcast_file_size(comm, path), record,
                   std::ranges::min(record.byte_ranges, {}, &Range::first).first);
}

void append_checksum(const parallel::Communicator& comm, const std::filesystem::path& path,
                     const WriteRecord& record) {
  const Index length = broadcast_file_size(comm, path);
  const ChecksumTrailer trailer = compute_checksum(comm, path, length, record);
  comm.run_on_root([&] {
    const FileDescriptor file(path, O_WRONLY);
    errno = ENOSPC;  // reported for a short write, which does not set errno
    if (pwrite(file, &trailer, sizeof(ChecksumTrailer), length) != sizeof(ChecksumTrailer))
      throw_system_error("append the checksum");
  });
}

ChecksumStatus get_checksum_status(const parallel::Communicator& comm, const std::filesystem::path& path) {
  wait_for_same_file(comm, path);
  ChecksumTrailer stored_trailer;
  Index length = 0;
  comm.run_on_root([&] {
    const FileDescriptor file(path, O_RDONLY);
    length = lseek(file, 0, SEEK_END) - Index{sizeof(ChecksumTrailer)};
    if (length > 0 && pread(file, &stored_trailer, sizeof(ChecksumTrailer), length) < 0)
      throw_system_error("read " + path.string());
  });
  comm.broadcast_value(stored_trailer);
  comm.broadcast_value(length);
  if (length <= 0 || (stored_trailer.magic != ChecksumTrailer().magic && stored_trailer.length != length))
    return ChecksumStatus::kMissing;
  return stored_trailer.length == length && compute_checksum(comm, path, length) == stored_trailer
             ? ChecksumStatus::kValid
             : ChecksumStatus::kMismatch;
}

}  // namespace ispnmf::io
