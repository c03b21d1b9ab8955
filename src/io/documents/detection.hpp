#pragma once

#include <string>
#include <vector>

#include "io/input.hpp"

namespace ispnmf::io {

/// The value of --format for a directory of text files, or a file with a document on each line.
inline constexpr std::string_view kDocumentsFormatKeyword = "documents";

enum class DocumentLayout { kNone, kDirectory, kLines, kTable, kJsonLines };

struct DocumentInput {
  DocumentLayout layout = DocumentLayout::kNone;  ///< kNone for a matrix
  std::vector<std::string> file_names = {};       ///< relative to the directory
};

/// Decides whether `options` selects documents or a matrix, by the rules of docs/text.md. Not collective.
DocumentInput detect_documents(const InputOptions& options);

/// Returns the advice for a text file that is read as a matrix although `options` expects documents, or an
/// empty string for any other input.
std::string suggest_document_options(const InputOptions& options);

}  // namespace ispnmf::io
