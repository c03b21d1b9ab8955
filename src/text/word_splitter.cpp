#include "text/word_splitter.hpp"

#include <unicode/uchar.h>

#include <array>
#include <cstdint>

#include "text/unicode.hpp"

// ASCII words are scanned by the rules WB5 to WB13b of the annex. ICU segments the text from a word that
// touches a non-ASCII character up to the next separator.
namespace ispnmf::text {
namespace {

/// The bits of a byte's class. A byte without any is a separator: no word extends across it.
enum ByteClass : std::uint8_t {
  kLetterByte = 1,
  kDigitByte = 2,
  kUnderscoreByte = 4,
  kNonAsciiByte = 8,
  kJoinsLetters = 16,
  kJoinsDigits = 32,
  kJoinsHebrewLetters = 64,
  kAsciiWordByte = kLetterByte | kDigitByte | kUnderscoreByte,
};

constexpr std::array<std::uint8_t, 256> kByteClasses = [] {
  std::array<std::uint8_t, 256> classes{};
  for (int i = 0; i < 26; ++i) classes['a' + i] = classes['A' + i] = kLetterByte;
  for (int i = 0; i < 10; ++i) classes['0' + i] = kDigitByte;
  for (int i = 128; i < 256; ++i) classes[i] = kNonAsciiByte;
  classes['_'] = kUnderscoreByte;
  classes['.'] = classes['\''] = kJoinsLetters | kJoinsDigits;
  classes[','] = classes[';'] = kJoinsDigits;
  classes['"'] = kJoinsHebrewLetters;
  return classes;
}();

bool contains_letter(std::string_view segment) {
  while (!segment.empty()) {
    if (u_isalpha(pop_code_point(segment)) != 0) return true;
  }
  return false;
}

}  // namespace

const std::vector<std::string_view>& WordSplitter::split_words(std::string_view text) {
  words_.clear();
  const auto get_class = [text](std::size_t offset) -> unsigned {
    return offset < text.size() ? kByteClasses[static_cast<unsigned char>(text[offset])] : 0;
  };
  for (std::size_t end = 0; end < text.size();) {
    if ((get_class(end) & (kAsciiWordByte | kNonAsciiByte)) == 0) {
      ++end;
      continue;
    }
    const std::size_t start = end;
    unsigned word_classes = 0;
    for (;; ++end) {
      for (; (get_class(end) & kAsciiWordByte) != 0; ++end) word_classes |= get_class(end);
      if ((get_class(end) & kJoinsDigits) == 0) break;
      const unsigned neighbour_class = get_class(end - 1) & get_class(end + 1);
      if (neighbour_class != kDigitByte &&
          (neighbour_class != kLetterByte || (get_class(end) & kJoinsLetters) == 0))
        break;
    }
    if (get_class(end) == kNonAsciiByte || (get_class(end) != 0 && get_class(end + 1) == kNonAsciiByte)) {
      while (get_class(end) != 0) ++end;
      split_with_icu(text.substr(start, end - start));
    } else if ((word_classes & kLetterByte) != 0) {
      words_.emplace_back(text.data() + start, end - start);
    }
  }
  return words_;
}

void WordSplitter::split_with_icu(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  if (break_iterator_.isNull() != 0)
    break_iterator_.adoptInstead(ubrk_open(UBRK_WORD, "", nullptr, 0, &status));
  icu_text_.adoptInstead(utext_openUTF8(icu_text_.orphan(), text.data(), std::ssize(text), &status));
  check_icu_status(status);
  ubrk_setUText(break_iterator_.getAlias(), icu_text_.getAlias(), &status);
  check_icu_status(status);
  for (std::int32_t start = 0, end = 0; (end = ubrk_next(break_iterator_.getAlias())) != UBRK_DONE;
       start = end) {
    const std::string_view segment = text.substr(start, end - start);
    if (contains_letter(segment)) words_.push_back(segment);
  }
}

}  // namespace ispnmf::text
