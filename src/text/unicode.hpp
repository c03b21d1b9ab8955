#pragma once

#include <unicode/utf8.h>
#include <unicode/utypes.h>

#include <algorithm>
#include <string_view>

#include "ispnmf/error.hpp"

namespace ispnmf::text {

inline void check_icu_status(UErrorCode status) {
  if (U_FAILURE(status) != 0) throw Error(std::string("ICU failed with ") + u_errorName(status));
}

inline bool is_ascii(std::string_view string) {
  unsigned char combined_bits = 0;
  for (const char character : string) combined_bits |= character;
  return combined_bits < 0x80;
}

/// Removes the first code point of the non-empty `string` and returns it. The result is negative if it is not
/// valid UTF-8.
inline UChar32 pop_code_point(std::string_view& string) {
  const auto length = static_cast<std::int32_t>(std::min<std::size_t>(string.size(), U8_MAX_LENGTH));
  std::int32_t offset = 0;
  UChar32 code_point = 0;
  U8_NEXT(string.data(), offset, length, code_point);  // NOLINT(bugprone-*): the body of ICU's macro
  string.remove_prefix(offset);
  return code_point;
}

/// Returns the offset of the first byte of `string` that is not valid UTF-8, or npos.
inline std::size_t find_invalid_utf8(std::string_view string) {
  if (is_ascii(string)) return std::string_view::npos;
  for (std::string_view remainder = string; !remainder.empty();) {
    const std::size_t offset = string.size() - remainder.size();
    if (pop_code_point(remainder) < 0) return offset;
  }
  return std::string_view::npos;
}

}  // namespace ispnmf::text
