#include "text/term_counter.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "text/word_forms.hpp"

namespace ispnmf::text {
namespace {

using WordIndexPair = std::array<std::int32_t, 2>;

/// Returns whether the text between two words is only white space or a hyphen.
bool is_bigram_separator(std::string_view separator) {
  return separator == "-" || separator == "\u00A0" ||
         separator.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

}  // namespace

TermCounter::TermCounter(const TokenizerSettings& settings) : settings_(settings) {
  for (const std::string& word : settings.stop_words) stop_words_.insert_string(word);
  if (settings.stems_words) stemmer_.emplace(settings.language);
}

void TermCounter::count_terms(std::string_view document, matrix::ColumnBlock<float>& counts) {
  std::int32_t previous_index = -1;  // of the previous word, if it is a term
  const char* previous_end = nullptr;
  bool has_word = false;
  for (const std::string_view word : splitter_.split_words(document)) {
    const std::int32_t word_index = insert_word(word);
    Spelling& spelling = word_spellings_[word_index];
    has_word |= spelling.term_index != kShortWord;
    if (spelling.term_index < 0) {
      previous_index = -1;
      continue;
    }
    count_occurrence(spelling, counts);
    if (settings_.counts_bigrams && previous_index >= 0 && is_bigram_separator({previous_end, word.data()})) {
      const std::int32_t bigram_index = insert_bigram(previous_index, word_index);
      count_occurrence(bigram_spellings_[bigram_index], counts);
    }
    previous_index = word_index;
    previous_end = word.data() + word.size();
  }
  for (const std::int32_t term_index :
       std::span(counts.feature_indices).subspan(counts.column_offsets.back()))
    entry_indices_[term_index] = -1;
  counts.column_offsets.push_back(std::ssize(counts.values));
  nonempty_document_count_ += has_word ? 1 : 0;
}

std::int32_t TermCounter::insert_word(std::string_view word) {
  const auto [word_index, is_new] = words_.insert_string(word);
  if (!is_new) return word_index;
  const std::string folded_word =
      fold_case(surface_forms_.emplace_back(make_surface_form(word, settings_.language)));
  Spelling& spelling = word_spellings_.emplace_back();
  if (folded_word.empty() || is_short_word(surface_forms_.back(), settings_.min_word_length)) {
    spelling.term_index = kShortWord;
  } else if (stop_words_.find_index(folded_word) >= 0) {
    spelling.term_index = kStopWord;
  } else {
    spelling.term_index = insert_term(stemmer_ ? stemmer_->stem_word(folded_word) : folded_word);
  }
  return word_index;
}

std::int32_t TermCounter::insert_bigram(std::int32_t first_word_index, std::int32_t second_word_index) {
  const auto key = std::bit_cast<std::array<char, sizeof(WordIndexPair)>>(
      WordIndexPair{first_word_index, second_word_index});
  const auto [bigram_index, is_new] = bigrams_.insert_string({key.data(), key.size()});
  if (!is_new) return bigram_index;
  std::string term(terms_.get_string(word_spellings_[first_word_index].term_index));
  term.append(" ").append(terms_.get_string(word_spellings_[second_word_index].term_index));
  bigram_spellings_.push_back({.term_index = insert_term(term)});
  return bigram_index;
}

std::int32_t TermCounter::insert_term(std::string_view term) {
  const auto [term_index, is_new] = terms_.insert_string(term);
  if (is_new) entry_indices_.push_back(-1);
  return term_index;
}

void TermCounter::count_occurrence(Spelling& spelling, matrix::ColumnBlock<float>& counts) {
  ++spelling.occurrence_count;
  Index& entry_index = entry_indices_[spelling.term_index];
  if (entry_index >= 0) {
    ++counts.values[entry_index];
    return;
  }
  ++spelling.document_count;
  entry_index = std::ssize(counts.values);
  counts.feature_indices.push_back(spelling.term_index);
  counts.values.push_back(1);
}

std::vector<std::int32_t> TermCounter::find_terms(const StringTable& vocabulary) const {
  std::vector<std::int32_t> indices(terms_.get_size());
  for (Index i = 0; i < terms_.get_size(); ++i) indices[i] = vocabulary.find_index(terms_.get_string(i));
  return indices;
}

void TermCounter::for_each_record(const std::function<void(const TermRecord&)>& visit_record) const {
  const auto visit_spelling = [&](const Spelling& spelling, std::string_view surface_form) {
    visit_record({spelling.term_index == kStopWord ? "" : terms_.get_string(spelling.term_index),
                  surface_form, spelling.occurrence_count, spelling.document_count});
  };
  for (Index i = 0; i < words_.get_size(); ++i) {
    if (word_spellings_[i].term_index != kShortWord) visit_spelling(word_spellings_[i], surface_forms_[i]);
  }
  std::string surface_form;
  for (Index i = 0; i < bigrams_.get_size(); ++i) {
    WordIndexPair word_indices;
    std::memcpy(word_indices.data(), bigrams_.get_string(i).data(), sizeof(word_indices));
    surface_form.assign(surface_forms_[word_indices[0]]).append(" ").append(surface_forms_[word_indices[1]]);
    visit_spelling(bigram_spellings_[i], surface_form);
  }
}

void map_terms_to_features(std::span<const std::int32_t> feature_indices,
                           matrix::ColumnBlock<float>& counts) {
  Index retained_count = 0;
  Index entry_index = 0;
  for (Index& end_offset : std::span(counts.column_offsets).subspan(1)) {
    for (; entry_index < end_offset; ++entry_index) {
      const std::int32_t feature_index = feature_indices[counts.feature_indices[entry_index]];
      counts.feature_indices[retained_count] = feature_index;
      counts.values[retained_count] = counts.values[entry_index];
      retained_count += feature_index >= 0 ? 1 : 0;
    }
    end_offset = retained_count;
  }
  counts.sort_and_merge_entries();
}

}  // namespace ispnmf::text
