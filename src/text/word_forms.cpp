#include "text/word_forms.hpp"

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <array>

#include "core/strings.hpp"
#include "text/unicode.hpp"

namespace ispnmf::text {
namespace {

icu::UnicodeString convert_to_utf16(std::string_view word) {
  return icu::UnicodeString::fromUTF8({word.data(), static_cast<std::int32_t>(word.size())});
}

/// Returns `word` as UTF-8, in the normal form of the normalizer that `get_normalizer` returns.
std::string normalize_word(const icu::UnicodeString& word,
                           const icu::Normalizer2* get_normalizer(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = get_normalizer(status);
  check_icu_status(status);
  std::string normalized_word;
  normalizer->normalize(word, status).toUTF8String(normalized_word);
  check_icu_status(status);
  return normalized_word;
}

std::string lower_word(std::string_view word, std::string_view language) {
  const bool is_turkish = language == "turkish";  // its I becomes a dotless i
  if (!is_turkish && is_ascii(word)) return to_lower_case(word);
  icu::UnicodeString characters = convert_to_utf16(word);
  characters.toLower(is_turkish ? icu::Locale("tr") : icu::Locale::getRoot());
  characters.findAndReplace(u'\u2019', u'\'');
  // The soft hyphen, the direction marks, the word joiner and the byte-order mark.
  for (const char16_t invisible_character : {u'\u00AD', u'\u200E', u'\u200F', u'\u2060', u'\uFEFF'})
    characters.findAndReplace(invisible_character, icu::UnicodeString());
  return normalize_word(characters, icu::Normalizer2::getNFCInstance);
}

std::string_view remove_clitics(std::string_view word, std::string_view language) {
  const std::size_t apostrophe_index = word.find('\'');
  if (apostrophe_index == std::string_view::npos) return word;
  if (language == "english") return word.ends_with("'s") ? word.substr(0, word.size() - 2) : word;
  constexpr auto kElidedWords = std::to_array<std::string_view>(
      {"c",      "d",      "j",  "l",   "m",    "n",    "s",    "t",    "qu",   "jusqu", "lorsqu",
       "puisqu", "quoiqu", "un", "all", "coll", "dall", "dell", "nell", "sull", "quell", "quest"});
  const bool has_elision = language == "french" || language == "italian" || language == "catalan";
  return has_elision && std::ranges::contains(kElidedWords, word.substr(0, apostrophe_index))
             ? word.substr(apostrophe_index + 1)
             : word;
}

}  // namespace

std::string make_surface_form(std::string_view word, std::string_view language) {
  while (word.starts_with('_')) word.remove_prefix(1);
  while (word.ends_with('_')) word.remove_suffix(1);
  return std::string(remove_clitics(lower_word(word, language), language));
}

std::string fold_case(std::string_view word) {
  return is_ascii(word) ? to_lower_case(word)
                        : normalize_word(convert_to_utf16(word), icu::Normalizer2::getNFKCCasefoldInstance);
}

bool is_short_word(std::string_view word, Index min_length) {
  for (Index length = 0; length < min_length; ++length) {
    if (word.empty()) return true;
    const UChar32 code_point = pop_code_point(word);
    if (length == 0 && code_point >= 0x80 &&
        u_getIntPropertyValue(code_point, UCHAR_EAST_ASIAN_WIDTH) == U_EA_WIDE)
      return false;
  }
  return false;
}

}  // namespace ispnmf::text
