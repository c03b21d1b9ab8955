#include "text/vocabulary.hpp"

#include <format>
#include <ranges>

#include "ispnmf/format.hpp"
#include "text/term_statistics.hpp"

namespace ispnmf::text {
namespace {

/// Returns the number of documents of all processes that have a term for which
/// `is_selected(counter_index, term_index)` holds. Collective.
template <class Predicate>
Index count_documents(const parallel::Communicator& comm, const Corpus& corpus,
                      const Predicate& is_selected) {
  Index document_count = 0;
  for (const auto& [counter_index, counts] : corpus.blocks) {
    for (Index j = 0; j < counts.get_column_count(); ++j) {
      const auto terms =
          std::span(counts.feature_indices).subspan(counts.column_offsets[j], counts.get_entry_count(j));
      document_count += std::ranges::any_of(terms, std::bind_front(is_selected, counter_index)) ? 1 : 0;
    }
  }
  return comm.reduce_sum(document_count);
}

/// Returns the counts after each enabled step of the tokenization. Collective.
std::vector<StepCounts> summarize_tokenization(const parallel::Communicator& comm, const Corpus& corpus,
                                               const TokenizerSettings& settings,
                                               const CorpusStatistics& statistics) {
  Index nonempty_count = 0;
  for (const TermCounter& counter : corpus.counters) nonempty_count += counter.get_nonempty_document_count();
  const Index document_count = count_documents(comm, corpus, [](Index, std::int32_t) { return true; });
  std::vector<StepCounts> steps{
      {settings.min_word_length > 1
           ? std::format("splitting into words of at least {} characters", settings.min_word_length)
           : "splitting into words",
       comm.reduce_sum(nonempty_count), statistics.stop_word_count + statistics.word_count}};
  if (!settings.stop_words.empty()) {
    steps.emplace_back(std::format("--stop-words ({} words)", settings.stop_words.size()), document_count,
                       statistics.word_count);
  }
  if (settings.stems_words)
    steps.emplace_back(std::format("--stem ({})", settings.language), document_count,
                       statistics.unigram_count);
  if (settings.counts_bigrams)
    steps.emplace_back("--bigrams", document_count, statistics.unigram_count + statistics.bigram_count);
  return steps;
}

/// Keeps the `max_count` selected terms with the highest document frequency. Ties are broken by index.
void select_most_frequent_terms(const std::vector<TermStatistics>& terms, Index max_count,
                                std::vector<bool>& is_selected) {
  std::vector<Index> indices(std::from_range,
                             std::views::iota(Index{0}, std::ssize(terms)) |
                                 std::views::filter([&](Index i) -> bool { return is_selected[i]; }));
  std::ranges::stable_sort(indices, std::greater(), [&](Index i) { return terms[i].document_frequency; });
  for (const Index i : indices | std::views::drop(max_count)) is_selected[i] = false;
}

void require_remaining_terms(const std::vector<StepCounts>& steps, Index document_count) {
  const auto step = std::ranges::find(steps, 0, &StepCounts::term_count);
  if (step == steps.end()) return;
  if (step == steps.begin())
    throw Error("the documents contain no words; numbers and punctuation are ignored");
  throw Error(std::format("{} leaves none of the {} terms of the {} document{}; change it, or set it to none",
                          step->description, format_count(std::prev(step)->term_count),
                          format_count(document_count), document_count == 1 ? "" : "s"));
}

}  // namespace

Vocabulary build_vocabulary(const parallel::Communicator& comm, const Corpus& corpus,
                            const TokenizerSettings& settings, const VocabularyLimits& limits) {
  const CorpusStatistics statistics = compute_corpus_statistics(comm, corpus, limits.min_document_frequency);
  const std::vector<TermStatistics>& terms = statistics.frequent_terms;
  Index document_count = 0;
  for (const CountBlock& block : corpus.blocks) document_count += block.counts.get_column_count();
  document_count = comm.reduce_sum(document_count);

  Vocabulary vocabulary{{}, {}, summarize_tokenization(comm, corpus, settings, statistics)};
  const std::vector<std::vector<std::int32_t>> term_indices = corpus.find_terms(
      terms | std::views::transform(&TermStatistics::term) | std::ranges::to<std::vector>());
  std::vector<bool> is_selected(terms.size(), true);
  const auto record_step = [&](std::string description) {
    const auto is_term_selected = [&](Index counter_index, std::int32_t local_index) {
      const std::int32_t term_index = term_indices[counter_index][local_index];
      return term_index >= 0 && is_selected[term_index];
    };
    vocabulary.steps.emplace_back(std::move(description), count_documents(comm, corpus, is_term_selected),
                                  std::ranges::count(is_selected, true));
  };
  if (limits.min_document_frequency > 1)
    record_step(std::format("--min-df {}", limits.min_document_frequency));
  if (limits.max_document_fraction > 0) {
    for (const auto& [i, term] : std::views::enumerate(terms)) {
      is_selected[i] = static_cast<double>(term.document_frequency) / static_cast<double>(document_count) <=
                       limits.max_document_fraction;
    }
    record_step("--max-df " + format_value(limits.max_document_fraction));
  }
  if (limits.max_term_count > 0) {
    select_most_frequent_terms(terms, limits.max_term_count, is_selected);
    record_step(std::format("--max-terms {}", limits.max_term_count));
  }
  require_remaining_terms(vocabulary.steps, document_count);

  for (const auto& [i, term] : std::views::enumerate(terms)) {
    if (!is_selected[i]) continue;
    vocabulary.terms.push_back(term.term);
    vocabulary.surface_forms.push_back(term.surface_form);
  }
  return vocabulary;
}

}  // namespace ispnmf::text
