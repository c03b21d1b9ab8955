#pragma once

#include "io/input.hpp"

namespace ispnmf::io {

/// Returns the term counts of the documents that `options` selects, or null if it selects a matrix.
/// Collective.
std::unique_ptr<DataSource> open_documents(const parallel::Communicator& comm, const InputOptions& options);

/// Returns the `options` of a matrix without a preset's text options, which a result must not store. Throws
/// an OptionError for any other option that applies only to documents.
InputOptions remove_document_options(InputOptions options);

/// Returns the files of a directory of documents, or an empty vector for any other input.
std::vector<std::filesystem::path> list_document_files(const InputOptions& options);

}  // namespace ispnmf::io
