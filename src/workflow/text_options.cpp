#include "workflow/text_options.hpp"

#include "ispnmf/error.hpp"

namespace ispnmf::workflow {
namespace {

constexpr std::string_view kAutoPrefix = "auto,";

Option<InputOptions> bind_text_option(OptionSpec spec) {
  const std::string name = spec.name;
  return {std::move(spec),
          [name](InputOptions& options, const Value& value) { options.text_options[name] = value; },
          [name](const InputOptions& options) {
            const Attributes& values = options.text_options;
            return values.contains(name) ? std::optional(values.at(name)) : std::nullopt;
          }};
}

}  // namespace

std::vector<Option<InputOptions>> bind_text_options() {
  using enum OptionType;
  return {bind_text_option({.name = "language",
                            .type = kString,
                            .value_name = "NAME|none",
                            .help = "the language of the stop words and the stemmer (default english)",
                            .keywords = {"none"}}),
          bind_text_option(
              {.name = "min-word-length",
               .type = kInteger,
               .value_name = "N",
               .range = {0, 100},
               .help = "ignore words of fewer characters, except in East Asian scripts (default 0)"}),
          bind_text_option(
              {.name = "stop-words",
               .type = kString,
               .value_name = "auto|FILE|none",
               .help = "words to ignore: the built-in list of --language, those in FILE, or both with "
                       "auto,FILE (default none)",
               .keywords = {"auto", "none"}}),
          bind_text_option({.name = "stem",
                            .type = kBoolean,
                            .value_name = "yes|no",
                            .help = "count the words with the same Snowball stem as one term (default no)"}),
          bind_text_option({.name = "bigrams",
                            .type = kBoolean,
                            .value_name = "yes|no",
                            .help = "also count pairs of adjacent words (default no)"}),
          bind_text_option({.name = "min-df",
                            .type = kInteger,
                            .value_name = "N",
                            .help = "keep the terms that occur in at least N documents (default 0)"}),
          bind_text_option(
              {.name = "max-df",
               .type = kReal,
               .value_name = "FRACTION",
               .range = {0, 1},
               .help = "keep the terms that occur in at most this fraction of the documents (default "
                       "0: no limit)"}),
          bind_text_option(
              {.name = "max-terms",
               .type = kInteger,
               .value_name = "N",
               .help = "of those, keep the N that occur in the most documents (default 0: no limit)"})};
}

bool uses_built_in_stop_words(const InputOptions& options) {
  const auto value = get_attribute<std::string>(options.text_options, "stop-words");
  return value == "auto" || value.starts_with(kAutoPrefix);
}

std::string get_stop_words_path(const InputOptions& options) {
  const auto value = get_attribute<std::string>(options.text_options, "stop-words");
  if (value == "auto" || value == "none") return "";
  return value.substr(value.starts_with(kAutoPrefix) ? kAutoPrefix.size() : 0);
}

void reject_text_options(const InputOptions& options, const std::string& reason) {
  for (const std::string& name : options.text_options | std::views::keys) {
    if (!std::ranges::contains(options.preset_option_names, name)) throw OptionError(name, reason);
  }
}

}  // namespace ispnmf::workflow
