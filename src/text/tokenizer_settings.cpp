#include "text/tokenizer_settings.hpp"

#include <format>
#include <ranges>

#include "core/strings.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"
#include "text/stemmer.hpp"
#include "text/stop_words.hpp"
#include "text/word_forms.hpp"
#include "text/word_splitter.hpp"

namespace ispnmf::text {

void TokenizerSettings::add_stop_words(std::string_view text) {
  WordSplitter splitter;
  for (const std::string_view word : splitter.split_words(text))
    stop_words.insert(fold_case(make_surface_form(word, language)));
}

TokenizerSettings parse_tokenizer_settings(const Attributes& values) {
  const std::string language = to_lower_case(get_attribute<std::string>(values, "language", "english"));
  std::set<std::string> known_languages(std::from_range, list_stemmer_languages());
  known_languages.insert_range(get_built_in_stop_words() | std::views::keys);
  if (language != "none" && !known_languages.contains(language)) {
    throw OptionError("language", std::format("must be none or one of {}, not {}",
                                              join_values(known_languages, ", "), format_excerpt(language)));
  }
  return {.language = language,
          .min_word_length = get_attribute<Index>(values, "min-word-length"),
          .stems_words = get_attribute<Index>(values, "stem") != 0 && language != "none",
          .counts_bigrams = get_attribute<Index>(values, "bigrams") != 0};
}

Attributes encode_tokenizer_settings(const TokenizerSettings& settings) {
  return {{"language", settings.language},
          {"min-word-length", settings.min_word_length},
          {"stem", Index{settings.stems_words}},
          {"bigrams", Index{settings.counts_bigrams}}};
}

}  // namespace ispnmf::text
