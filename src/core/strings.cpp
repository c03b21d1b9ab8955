#include "core/strings.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <format>

namespace ispnmf {

std::string_view trim_whitespace(std::string_view text) {
  for (std::size_t previous_size = 0; previous_size != text.size();) {
    previous_size = text.size();
    for (const std::string_view whitespace : {" ", "\t", "\r", "\n", "\xC2\xA0"}) {
      if (text.starts_with(whitespace)) text.remove_prefix(whitespace.size());
      if (text.ends_with(whitespace)) text.remove_suffix(whitespace.size());
    }
  }
  return text;
}

std::vector<std::string> split_tokens(std::string_view text) {
  std::vector<std::string> tokens;
  for (text = trim_whitespace(text); !text.empty(); text = trim_whitespace(text.substr(tokens.back().size())))
    tokens.emplace_back(text.begin(), std::ranges::find_if(text, is_blank));
  return tokens;
}

std::string to_lower_case(std::string_view text) {
  std::string lower_case_text(text);
  for (char& character : lower_case_text)
    character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return lower_case_text;
}

std::string format_excerpt(std::string_view text) {
  constexpr std::size_t kMaxExcerptLength = 40;
  const std::string_view prefix = text.substr(0, kMaxExcerptLength);
  std::string printable_text =
      boost::locale::conv::utf_to_utf<char>(prefix.data(), prefix.data() + prefix.size());
  std::ranges::replace_if(printable_text, [](unsigned char character) { return character < ' '; }, ' ');
  return std::format("'{}{}'", printable_text, text.size() > kMaxExcerptLength ? "..." : "");
}

}  // namespace ispnmf
