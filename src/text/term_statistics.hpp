#pragma once

#include "parallel/communicator.hpp"
#include "text/corpus.hpp"

namespace ispnmf::text {

struct TermStatistics {
  std::string term;
  std::string surface_form;  ///< the most frequent one; of equally frequent ones, the first in byte order
  Index document_frequency = 0;
};

/// The statistics of all processes' documents. They do not depend on the numbers of processes and threads.
struct CorpusStatistics {
  Index stop_word_count = 0;  ///< these four count distinct surface forms or terms
  Index word_count = 0;       ///< without the stop words
  Index unigram_count = 0;
  Index bigram_count = 0;
  std::vector<TermStatistics> frequent_terms = {};  ///< sorted by term
};

/// Merges the counters of all processes. The frequent terms are those in at least `min_document_frequency`
/// documents. The other terms are partitioned among the processes by hash, and never gathered. Collective.
CorpusStatistics compute_corpus_statistics(const parallel::Communicator& comm, const Corpus& corpus,
                                           Index min_document_frequency);

}  // namespace ispnmf::text
