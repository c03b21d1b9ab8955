#include <format>

#include "io/documents/document_columns.hpp"
#include "io/documents/document_text.hpp"
#include "io/documents/record_file_reader.hpp"
#include "io/tables/cells.hpp"

// One document per row of a CSV or TSV file, or of a sheet.
namespace ispnmf::io {
namespace {

constexpr Index kMaxLinesPerDocument = 1'000'000;

class TableColumnReader final : public RecordFileReader {
 public:
  explicit TableColumnReader(const InputOptions& options) : RecordFileReader(options) {
    read_header();
    row_reader_ = std::make_unique<RowReader>(text_reader_, delimiter_, kMaxLinesPerDocument);
  }

  std::string describe_format() const override {
    return std::format("documents, in the column {} of a table",
                       format_excerpt(column_names_[columns_.text_index]));
  }

  std::vector<std::string> list_column_names() const override { return column_names_; }

  Document decode_record(DocumentRecord record) const override {
    validate_document_text(record.bytes, record.line_number);
    std::vector<std::string> cells = split_cells(record.bytes, delimiter_);
    while (cells.size() > column_names_.size() && cells.back().empty()) cells.pop_back();
    if (cells.size() != column_names_.size()) {
      throw Error(std::format("line {} has {} cells, expected {}; quote a cell that contains the delimiter",
                              record.line_number, cells.size(), column_names_.size()));
    }
    Document document{
        {},
        columns_.name_index >= 0 ? cells[columns_.name_index] : make_default_name(record.line_number),
        columns_.label_index >= 0 ? cells[columns_.label_index] : ""};
    document.text = std::move(cells[columns_.text_index]);
    return document;
  }

 private:
  /// Finds the first line that names the text column, below any titles. Without a header, the columns are
  /// named by their one-based indices.
  void read_header() {
    constexpr Index kMaxTitleLineCount = 20;
    const Index start_offset = text_reader_.get_offset();
    const bool has_header = options_.has_header.value_or(true);
    std::vector<std::string> probable_header;
    while (text_reader_.get_line_number() <= kMaxTitleLineCount) {
      const std::optional<std::string_view> line = text_reader_.read_next_line();
      if (!line) break;
      validate_document_text(*line, text_reader_.get_line_number());
      delimiter_ = find_header_delimiter(*line);
      column_names_ = split_cells(*line, delimiter_);
      for (std::size_t i = 0; !has_header && i < column_names_.size(); ++i)
        column_names_[i] = std::to_string(i + 1);
      columns_ = find_document_columns(column_names_, options_);
      if (columns_.text_index >= 0) {
        if (!has_header) text_reader_.seek_to_offset(start_offset);
        return;
      }
      if (probable_header.empty() || (probable_header.size() == 1 && column_names_.size() > 1))
        probable_header = column_names_;
    }
    throw Error(describe_missing_text_column(probable_header, options_) +
                ", or pass --format table for a matrix");
  }

  std::optional<RecordView> scan_record() override {
    if (!row_reader_->read_next_row()) return std::nullopt;
    return RecordView{row_reader_->get_text(), row_reader_->get_line_number()};
  }

  char delimiter_ = ',';
  std::vector<std::string> column_names_;
  DocumentColumns columns_;
  std::unique_ptr<RowReader> row_reader_;
};

}  // namespace

std::unique_ptr<DocumentReader> make_table_column_reader(const InputOptions& options) {
  return std::make_unique<TableColumnReader>(options);
}

}  // namespace ispnmf::io
