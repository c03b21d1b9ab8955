#pragma once

#include <deque>

#include "text/term_counter.hpp"

namespace ispnmf::text {

/// The term counts of consecutive documents, with the term indices of one counter.
struct CountBlock {
  Index counter_index = 0;
  matrix::ColumnBlock<float> counts = {};
};

/// One process's documents, as its threads counted them.
struct Corpus {
  std::deque<TermCounter> counters;
  std::deque<CountBlock> blocks;  ///< in the order of the documents

  /// Returns, for each counter, the index in `vocabulary` of each of its terms, or -1.
  std::vector<std::vector<std::int32_t>> find_terms(const std::vector<std::string>& vocabulary) const;

  /// Returns the counts of the terms in `vocabulary`, with a column per document. Removes the blocks.
  matrix::ColumnBlock<float> extract_counts(const std::vector<std::string>& vocabulary);
};

}  // namespace ispnmf::text
