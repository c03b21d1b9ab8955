#pragma once

#include <unicode/ubrk.h>
#include <unicode/utext.h>

#include <string_view>
#include <vector>

namespace ispnmf::text {

/// Finds words by the boundaries of Unicode Standard Annex 29, as ICU implements them. A word is a segment
/// that contains a letter. '@' and ':' always separate words, because ICU's versions disagree on them. Not
/// thread-safe.
class WordSplitter {
 public:
  /// Returns the words of the UTF-8 string `text`, as views into it. The vector is valid until the next call.
  const std::vector<std::string_view>& split_words(std::string_view text);

 private:
  void split_with_icu(std::string_view text);

  std::vector<std::string_view> words_;
  icu::LocalUBreakIteratorPointer break_iterator_;  // opened for the first non-ASCII character
  icu::LocalUTextPointer icu_text_;
};

}  // namespace ispnmf::text
