#pragma once

#include "parallel/communicator.hpp"
#include "text/corpus.hpp"

namespace ispnmf::text {

/// Selects terms by their document frequency. A limit of 0 is disabled.
struct VocabularyLimits {
  Index min_document_frequency = 0;
  double max_document_fraction = 0;
  Index max_term_count = 0;
};

/// What remains after a step. A document is counted if it has one of the terms.
struct StepCounts {
  std::string description;
  Index document_count = 0;
  Index term_count = 0;
};

/// The same on every process.
struct Vocabulary {
  std::vector<std::string> terms;  ///< in byte order
  std::vector<std::string> surface_forms;
  std::vector<StepCounts> steps;  ///< the enabled steps, in order
};

/// Selects the terms of the documents of all processes, which were counted with `settings`. Throws an Error
/// that names the step if no term remains. Collective.
Vocabulary build_vocabulary(const parallel::Communicator& comm, const Corpus& corpus,
                            const TokenizerSettings& settings, const VocabularyLimits& limits);

}  // namespace ispnmf::text
