#include "text/stemmer.hpp"

#ifndef ISPNMF_WITHOUT_STEMMER
#include <libstemmer.h>
#endif

#include "ispnmf/error.hpp"

namespace ispnmf::text {

#ifdef ISPNMF_WITHOUT_STEMMER

Stemmer::Stemmer(const std::string& /*language*/) {
  throw OptionError(
      "stem",
      "requires libstemmer, which this build of ispnmf lacks; fit with --stem no, or rebuild as "
      "docs/install.md describes");
}

std::string_view Stemmer::stem_word(std::string_view word) {
  return word;
}

std::vector<std::string> list_stemmer_languages() {
  return {};
}

#else

Stemmer::Stemmer(const std::string& language)
    : stemmer_(sb_stemmer_new(language.c_str(), "UTF_8"), sb_stemmer_delete) {
  if (!stemmer_) throw OptionError("stem", "requires a stemmer, but libstemmer has none for " + language);
}

std::string_view Stemmer::stem_word(std::string_view word) {
  const sb_symbol* stem = sb_stemmer_stem(stemmer_.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                                          static_cast<int>(word.size()));
  if (stem == nullptr) throw std::bad_alloc();
  const auto length = static_cast<std::size_t>(sb_stemmer_length(stemmer_.get()));
  return length > 0 ? std::string_view(reinterpret_cast<const char*>(stem), length) : word;
}

std::vector<std::string> list_stemmer_languages() {
  std::vector<std::string> languages;
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) languages.emplace_back(*name);
  return languages;
}

#endif

}  // namespace ispnmf::text
