#pragma once

#include <span>
#include <vector>

#include "core/index.hpp"

namespace ispnmf::io {

/// A checksum that is linear in a file's bytes: the sum of its 64-bit words, each times a weight that depends
/// on the word's offset, modulo 2^128. The digests of disjoint byte ranges add up to that of their union, so
/// the processes that write a file and those that read it back may partition it differently.
using WriteDigest = __uint128_t;

/// Returns the digest of `bytes`, which start at `file_offset`.
WriteDigest compute_write_digest(std::span<const char> bytes, Index file_offset);

/// The byte ranges that the processes wrote, and the digest of the bytes in their memory.
struct WriteRecord {
  std::vector<Range> byte_ranges;
  WriteDigest digest = 0;
};

}  // namespace ispnmf::io
