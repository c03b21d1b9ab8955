#pragma once

#include "io/documents/document_reader.hpp"
#include "io/streams/text.hpp"

namespace ispnmf::io {

/// The base of the readers of a file with one record per document. Process 0 scans the file for the records,
/// and each process gets an equal share of the bytes.
class RecordFileReader : public DocumentReader {
 public:
  Index partition_documents(const parallel::Communicator& comm) final;
  DocumentRecord read_next_record() final;

 protected:
  struct RecordView {
    std::string_view bytes;  ///< valid until the next scan
    Index line_number = 0;
  };

  explicit RecordFileReader(const InputOptions& options)
      : options_(options), text_reader_(find_document_file(options)) {}

  /// Returns the next record of `text_reader_`, or nullopt at the end of the file. By default it is a line.
  virtual std::optional<RecordView> scan_record();

  /// Returns the name of a document without one, as in "news.txt:12".
  std::string make_default_name(Index line_number) const;

  const InputOptions& options_;
  TextReader text_reader_;
};

}  // namespace ispnmf::io
