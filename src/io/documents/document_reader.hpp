#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/input.hpp"
#include "io/streams/text_file.hpp"

namespace ispnmf::io {

/// A document before it is decoded: a line, a table row, or the name of a file.
struct DocumentRecord {
  std::string bytes;
  Index line_number = 0;
};

struct Document {
  std::string text;  ///< valid UTF-8
  std::string name;
  std::string label = {};  ///< empty if it is unknown
};

/// Reads this process's block of the documents of an input.
class DocumentReader {
 public:
  virtual ~DocumentReader() = default;

  virtual std::string describe_format() const = 0;

  /// Returns the names that --labels accepts, for an error message.
  virtual std::vector<std::string> list_column_names() const { return {}; }

  /// Assigns consecutive documents to each process, and returns the local count. Collective.
  virtual Index partition_documents(const parallel::Communicator& comm) = 0;

  /// Returns the next local record. Call it once per local document.
  virtual DocumentRecord read_next_record() = 0;

  /// Throws an Error that names the file or the line of an invalid document. Thread-safe.
  virtual Document decode_record(DocumentRecord record) const = 0;
};

/// Only process 0 needs `file_names`.
std::unique_ptr<DocumentReader> make_directory_reader(const InputOptions& options,
                                                      std::vector<std::string> file_names);
std::unique_ptr<DocumentReader> make_line_reader(const InputOptions& options);
std::unique_ptr<DocumentReader> make_table_column_reader(const InputOptions& options);
std::unique_ptr<DocumentReader> make_json_lines_reader(const InputOptions& options);

inline TextFile find_document_file(const InputOptions& options) {
  return find_text_file(options.path, {options.encoding, options.sheet, options.dataset});
}

}  // namespace ispnmf::io
