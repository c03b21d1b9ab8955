#pragma once

#include <string>
#include <string_view>

#include "core/index.hpp"

/// The normal forms of a word. Every string is UTF-8.
namespace ispnmf::text {

/// Returns `word` as topics show it: in lower case and NFC, with an ASCII apostrophe, and without enclosing
/// underscores, invisible characters, the elided article of "l'orbite" or the English possessive.
std::string make_surface_form(std::string_view word, std::string_view language);

/// Returns the NFKC case folding of `word`, which makes "straße" equal to "strasse".
std::string fold_case(std::string_view word);

/// Returns whether `word` has fewer than `min_length` code points, and does not start with an East Asian
/// character, which can be a word alone.
bool is_short_word(std::string_view word, Index min_length);

}  // namespace ispnmf::text
