#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/index.hpp"
#include "ispnmf/attributes.hpp"

namespace ispnmf::text {

/// Determines the terms of a document.
struct TokenizerSettings {
  std::string language;
  Index min_word_length = 0;
  bool stems_words = false;
  bool counts_bigrams = false;
  std::set<std::string> stop_words = {};  ///< case-folded

  /// Adds the words of the UTF-8 string `text` to `stop_words`.
  void add_stop_words(std::string_view text);
};

/// Returns the settings in the text options `values`, without stop words. Throws OptionError for an unknown
/// language.
TokenizerSettings parse_tokenizer_settings(const Attributes& values);

/// The inverse of `parse_tokenizer_settings`.
Attributes encode_tokenizer_settings(const TokenizerSettings& settings);

}  // namespace ispnmf::text
