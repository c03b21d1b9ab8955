#include "text/stored_vocabulary.hpp"

#include <format>

#include "core/strings.hpp"
#include "text/corpus.hpp"
#include "text/unicode.hpp"

namespace ispnmf::text {

TokenizerSettings restore_tokenizer_settings(const workflow::TextModel& model) {
  if (model.terms.empty() || model.terms.size() != model.surface_forms.size()) {
    throw InputError(std::format("the model has {} terms in /model/text/terms, but {} feature names",
                                 model.terms.size(), model.surface_forms.size()));
  }
  TokenizerSettings settings = parse_tokenizer_settings(model.settings);
  settings.stop_words.insert_range(model.stop_words);
  return settings;
}

workflow::QueryCounts count_model_terms(const workflow::TextModel& model,
                                        const std::vector<std::string>& queries) {
  const TokenizerSettings settings = restore_tokenizer_settings(model);
  Corpus corpus;
  TermCounter& counter = corpus.counters.emplace_back(settings);
  matrix::ColumnBlock<float>& counts = corpus.blocks.emplace_back().counts;
  counts.clear_columns(0, true);
  for (const std::string& query : queries) {
    if (find_invalid_utf8(query) != std::string::npos)
      throw InputError(std::format("the query {} is not UTF-8", format_excerpt(query)));
    counter.count_terms(query, counts);
  }
  workflow::QueryCounts result{corpus.extract_counts(model.terms), {}};
  counter.for_each_record([&](const TermRecord& record) {
    // A stop word is reported only if it explains an empty result.
    const bool is_unknown = record.term.empty() ? result.counts.values.empty()
                                                : !std::ranges::binary_search(model.terms, record.term);
    if (is_unknown && !record.surface_form.contains(' ')) result.unknown_words.emplace(record.surface_form);
  });
  return result;
}

}  // namespace ispnmf::text
