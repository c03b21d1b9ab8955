#pragma once

#include "io/documents/document_reader.hpp"

namespace ispnmf::io {

/// The documents of an input as a matrix.
struct DocumentCounts {
  matrix::ColumnBlock<float> counts;  ///< of the local documents
  std::vector<std::string> names;     ///< of all documents, on process 0
  std::vector<std::string> labels;    ///< likewise
  std::shared_ptr<const workflow::TextModel> text_model;
  std::vector<std::string> step_reports;  ///< a line per step, with the documents and terms that it kept
};

/// Reads and tokenizes the documents of `reader`. The terms are those of `options.text_model` if it is set,
/// and are otherwise selected by `options.text_options`. Collective.
DocumentCounts count_document_terms(const parallel::Communicator& comm, DocumentReader& reader,
                                    const InputOptions& options);

}  // namespace ispnmf::io
