#pragma once

#include <string>
#include <vector>

#include "io/input.hpp"

namespace ispnmf::io {

/// The indices of a document's parts among the columns of a table or the fields of a JSON object, or -1.
struct DocumentColumns {
  Index text_index = -1;
  Index name_index = -1;
  Index label_index = -1;
};

/// Returns the delimiter that splits `line` into the most cells.
char find_header_delimiter(std::string_view line);

/// Returns --text-column, or else the column that the model was fitted on, or else "text".
std::string get_text_column_name(const InputOptions& options);

/// A name without an exact match in `column_names` may differ in case.
DocumentColumns find_document_columns(const std::vector<std::string>& column_names,
                                      const InputOptions& options);

/// Returns the message for `column_names` that lack the text column.
std::string describe_missing_text_column(const std::vector<std::string>& column_names,
                                         const InputOptions& options);

}  // namespace ispnmf::io
