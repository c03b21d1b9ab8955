#include "io/store/write_digest.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace ispnmf::io {

WriteDigest compute_write_digest(std::span<const char> bytes, Index file_offset) {
  constexpr Index kWordSize = sizeof(std::uint64_t);
  constexpr std::uint64_t kWeightStep = 0x9E3779B97F4A7C15;  // odd, so that no weight is 0 and none repeats
  std::uint64_t weight = kWeightStep * (file_offset / kWordSize);
  WriteDigest digest = 0;
  const auto add_word = [&](Index offset_in_word, Index byte_count) {
    std::uint64_t word = 0;
    std::memcpy(reinterpret_cast<char*>(&word) + offset_in_word, bytes.data(), byte_count);
    weight += kWeightStep;
    digest += WriteDigest{word} * weight;
    bytes = bytes.subspan(byte_count);
  };
  if (const Index misalignment = file_offset % kWordSize; misalignment > 0 && !bytes.empty())
    add_word(misalignment, std::min(kWordSize - misalignment, std::ssize(bytes)));
  while (std::ssize(bytes) >= kWordSize) add_word(0, kWordSize);
  if (!bytes.empty()) add_word(0, std::ssize(bytes));
  return digest;
}

}  // namespace ispnmf::io
