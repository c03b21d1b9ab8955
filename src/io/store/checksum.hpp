#pragma once

#include <filesystem>

#include "io/store/write_digest.hpp"
#include "parallel/communicator.hpp"

/// A checksum of an entire file, in a trailer after the last HDF5 byte, which HDF5 ignores. It is verified
/// before HDF5 parses the file, as corrupt metadata can crash that library. Each process hashes a range of
/// blocks.
namespace ispnmf::io {

/// Reads `path` back, and throws an Error unless it contains the bytes that `record` describes. Collective.
void verify_written_bytes(const parallel::Communicator& comm, const std::filesystem::path& path,
                          const WriteRecord& record);

/// Like `verify_written_bytes`, and appends the checksum trailer of the verified bytes to `path`. Collective.
void append_checksum(const parallel::Communicator& comm, const std::filesystem::path& path,
                     const WriteRecord& record = {});

enum class ChecksumStatus { kValid, kMismatch, kMissing };

/// Compares the checksum trailer of `path` with its contents. Collective.
ChecksumStatus get_checksum_status(const parallel::Communicator& comm, const std::filesystem::path& path);

inline bool has_valid_checksum(const parallel::Communicator& comm, const std::filesystem::path& path) {
  return get_checksum_status(comm, path) == ChecksumStatus::kValid;
}

}  // namespace ispnmf::io
