#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ispnmf {

inline bool is_blank(char character) {
  return character == ' ' || character == '\t' || character == '\r';
}

/// Returns `text` without leading and trailing spaces, tabs, no-break spaces and line endings.
std::string_view trim_whitespace(std::string_view text);

/// Splits `text` at runs of blanks.
std::vector<std::string> split_tokens(std::string_view text);

std::string to_lower_case(std::string_view text);

/// Returns `text` quoted, truncated and without control characters, for use in an error message.
std::string format_excerpt(std::string_view text);

}  // namespace ispnmf
