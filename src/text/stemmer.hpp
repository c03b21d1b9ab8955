#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct sb_stemmer;

namespace ispnmf::text {

/// A Snowball stemmer. Not thread-safe.
class Stemmer {
 public:
  /// `language` is an item of `list_stemmer_languages`. Throws OptionError in a build without libstemmer.
  explicit Stemmer(const std::string& language);

  /// Returns the stem of the case-folded `word`. The view is valid until the next call.
  std::string_view stem_word(std::string_view word);

 private:
  std::shared_ptr<sb_stemmer> stemmer_;
};

std::vector<std::string> list_stemmer_languages();

}  // namespace ispnmf::text
