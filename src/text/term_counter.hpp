#pragma once

#include <functional>
#include <optional>
#include <span>

#include "matrix/column_block.hpp"
#include "text/stemmer.hpp"
#include "text/string_table.hpp"
#include "text/tokenizer_settings.hpp"
#include "text/word_splitter.hpp"

namespace ispnmf::text {

/// The statistics of one spelling of a term.
struct TermRecord {
  std::string_view term;  ///< empty for a stop word; a bigram has a space between its stems
  std::string_view surface_form;
  Index occurrence_count = 0;
  Index document_count = 0;  ///< summed over the records of a term, it is the term's document frequency
};

/// Counts the terms of one thread's documents. Each distinct spelling is folded and stemmed once, so a word
/// costs one hash lookup. Not thread-safe.
class TermCounter {
 public:
  /// `settings` must outlive the counter.
  explicit TermCounter(const TokenizerSettings& settings);

  /// Appends the term counts of the UTF-8 string `document` to the sparse block `counts`, as an unsorted
  /// column whose feature indices are those of `get_terms`.
  void count_terms(std::string_view document, matrix::ColumnBlock<float>& counts);

  const StringTable& get_terms() const { return terms_; }

  /// Returns the number of documents with a word, which may be a stop word.
  Index get_nonempty_document_count() const { return nonempty_document_count_; }

  /// Returns the index in `vocabulary` of each term, or -1.
  std::vector<std::int32_t> find_terms(const StringTable& vocabulary) const;

  /// Calls `visit_record` for each distinct spelling of a word or a bigram.
  void for_each_record(const std::function<void(const TermRecord&)>& visit_record) const;

 private:
  static constexpr std::int32_t kStopWord = -1;
  static constexpr std::int32_t kShortWord = -2;

  struct Spelling {
    Index occurrence_count = 0;
    Index document_count = 0;     ///< of the documents in which it is the first spelling of its term
    std::int32_t term_index = 0;  ///< or kStopWord or kShortWord
  };

  /// These return the index of a spelling, which they insert if it is new.
  std::int32_t insert_word(std::string_view word);
  std::int32_t insert_bigram(std::int32_t first_word_index, std::int32_t second_word_index);

  std::int32_t insert_term(std::string_view term);
  void count_occurrence(Spelling& spelling, matrix::ColumnBlock<float>& counts);

  const TokenizerSettings& settings_;
  StringTable stop_words_;
  WordSplitter splitter_;
  std::optional<Stemmer> stemmer_;

  StringTable words_;  // as they are spelled in the documents
  std::vector<Spelling> word_spellings_;
  std::vector<std::string> surface_forms_;
  StringTable bigrams_;  // each key holds the bytes of two indices into `words_`
  std::vector<Spelling> bigram_spellings_;
  StringTable terms_;
  std::vector<Index> entry_indices_;  // of each term among the entries of the current document, or -1
  Index nonempty_document_count_ = 0;
};

/// Replaces each feature index i of `counts` by `feature_indices[i]`, removes the entries for which that is
/// negative, and sorts the columns.
void map_terms_to_features(std::span<const std::int32_t> feature_indices, matrix::ColumnBlock<float>& counts);

}  // namespace ispnmf::text
