#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::text {

inline std::uint64_t hash_string(std::string_view string) {
  return XXH3_64bits(string.data(), string.size());
}

/// Numbers distinct strings from 0, in order of insertion. It uses open addressing over one character array,
/// because every word of a corpus is looked up in it.
class StringTable {
 public:
  struct Insertion {
    std::int32_t index;
    bool is_new;
  };

  Index get_size() const { return std::ssize(offsets_) - 1; }

  /// The view is valid until the next insertion.
  std::string_view get_string(Index index) const {
    return {characters_.data() + offsets_[index], offsets_[index + 1] - offsets_[index]};
  }

  /// Returns the index of `string`, or -1.
  std::int32_t find_index(std::string_view string) const {
    return slots_[find_slot(string, make_key(string))].index;
  }

  Insertion insert_string(std::string_view string) {
    const std::uint64_t key = make_key(string);
    Slot& slot = slots_[find_slot(string, key)];
    if (slot.index >= 0) return {slot.index, false};
    if (get_size() == INT32_MAX)
      throw Error("a process has more than 2^31 distinct terms; use more processes");
    const auto index = static_cast<std::int32_t>(get_size());
    slot = {key, index};
    characters_ += string;
    offsets_.push_back(characters_.size());
    if (2 * get_size() > std::ssize(slots_)) double_capacity();
    return {index, true};
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::int32_t index = -1;  ///< -1 in an empty slot
  };

  static constexpr std::size_t kMaxInlineLength = 7;

  /// The key of a short string holds its bytes and its length, so equal keys imply equal strings. The key of
  /// a longer one is its hash, with the highest bit set.
  static std::uint64_t make_key(std::string_view string) {
    const std::size_t length = string.size();
    if (length > kMaxInlineLength) return hash_string(string) | std::uint64_t{1} << 63;
    std::uint64_t key = std::uint64_t{length} << 56;
    if (length >= 4) {  // two overlapping loads
      return key | load_little_endian(string.data()) |
             load_little_endian(string.end() - 4) << 8 * (length - 4);
    }
    for (std::size_t i = 0; i < length; ++i)
      key |= std::uint64_t{static_cast<unsigned char>(string[i])} << 8 * i;
    return key;
  }

  static std::uint64_t load_little_endian(const char* bytes) {
    std::uint32_t value = 0;
    std::memcpy(&value, bytes, sizeof(value));
    return std::endian::native == std::endian::little ? value : std::byteswap(value);
  }

  /// Fibonacci hashing. `slot_count` is a power of two.
  static std::size_t get_first_slot(std::uint64_t key, std::size_t slot_count) {
    return key * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(slot_count));
  }

  /// Returns the slot of `string`, or the empty slot at which its probe sequence ends.
  std::size_t find_slot(std::string_view string, std::uint64_t key) const {
    for (std::size_t i = get_first_slot(key, slots_.size());; i = (i + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[i];
      if (slot.index < 0) return i;
      if (slot.key == key && (string.size() <= kMaxInlineLength || get_string(slot.index) == string))
        return i;
    }
  }

  void double_capacity() {
    std::vector<Slot> new_slots(2 * slots_.size());
    const std::size_t mask = new_slots.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.index < 0) continue;
      std::size_t i = get_first_slot(slot.key, new_slots.size());
      while (new_slots[i].index >= 0) i = (i + 1) & mask;
      new_slots[i] = slot;
    }
    slots_ = std::move(new_slots);
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);  // the size is a power of two
  std::vector<std::size_t> offsets_{0};
  std::string characters_;
};

}  // namespace ispnmf::text
