#include "io/documents/record_file_reader.hpp"

#include <algorithm>
#include <format>

#include "io/documents/document_text.hpp"

namespace ispnmf::io {
namespace {

/// Every line is a document, so that sample i is line i + 1. Only blank lines at the end are omitted.
class LineDocumentReader final : public RecordFileReader {
 public:
  explicit LineDocumentReader(const InputOptions& options) : RecordFileReader(options) {}

  std::string describe_format() const override { return "documents, one per line"; }

  Document decode_record(DocumentRecord record) const override {
    validate_document_text(record.bytes, record.line_number);
    return {std::move(record.bytes), make_default_name(record.line_number)};
  }
};

}  // namespace

Index RecordFileReader::partition_documents(const parallel::Communicator& comm) {
  struct Position {
    Index offset = 0;
    Index preceding_line_count = 0;
    Index record_index = 0;
  };
  std::vector<Position> block_starts;  // of each process, followed by the end of the last record
  comm.run_on_root([&] {
    std::vector<Position> positions{{text_reader_.get_offset(), text_reader_.get_line_number(), 0}};
    Index record_count = 0;
    while (const std::optional<RecordView> record = scan_record()) {
      positions.emplace_back(text_reader_.get_offset(), text_reader_.get_line_number(),
                             std::ssize(positions));
      if (!trim_whitespace(record->bytes).empty()) record_count = positions.back().record_index;
    }
    if (record_count == 0) throw Error("the file contains no documents");
    const Range byte_range{positions[0].offset, positions[record_count].offset - positions[0].offset};
    for (int p = 0; p <= comm.get_size(); ++p) {
      block_starts.push_back(*std::ranges::lower_bound(
          positions, byte_range.get_partition(p, comm.get_size()).first, {}, &Position::offset));
    }
  });
  comm.broadcast_value(block_starts);
  const Position& start = block_starts[comm.get_rank()];
  text_reader_.seek_to_offset(start.offset, start.preceding_line_count);
  return block_starts[comm.get_rank() + 1].record_index - start.record_index;
}

DocumentRecord RecordFileReader::read_next_record() {
  const std::optional<RecordView> record = scan_record();
  if (!record) throw Error("the file changed while it was read");
  return {std::string(record->bytes), record->line_number};
}

std::optional<RecordFileReader::RecordView> RecordFileReader::scan_record() {
  return text_reader_.read_next_line().transform(
      [this](std::string_view line) { return RecordView{line, text_reader_.get_line_number()}; });
}

std::string RecordFileReader::make_default_name(Index line_number) const {
  return std::format("{}:{}", options_.path.filename().native(), line_number);
}

std::unique_ptr<DocumentReader> make_line_reader(const InputOptions& options) {
  return std::make_unique<LineDocumentReader>(options);
}

}  // namespace ispnmf::io
