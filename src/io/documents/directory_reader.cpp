#include "io/documents/document_reader.hpp"
#include "io/documents/document_text.hpp"
#include "io/documents/string_transfer.hpp"

// One document per file. Its subdirectory is its label.
namespace ispnmf::io {
namespace {

class DirectoryReader final : public DocumentReader {
 public:
  DirectoryReader(const InputOptions& options, std::vector<std::string> file_names)
      : options_(options), file_names_(std::move(file_names)) {}

  std::string describe_format() const override { return "documents, one per file"; }

  Index partition_documents(const parallel::Communicator& comm) override {
    std::vector<Index> file_counts(comm.get_size());
    for (int p = 0; p < comm.get_size(); ++p)
      file_counts[p] = Range{0, std::ssize(file_names_)}.get_partition(p, comm.get_size()).count;
    file_names_ = exchange_strings(comm, std::move(file_names_), file_counts);
    return std::ssize(file_names_);
  }

  DocumentRecord read_next_record() override { return {std::move(file_names_[next_index_++])}; }

  Document decode_record(DocumentRecord record) const override {
    const std::string& name = record.bytes;
    const bool has_label = name.contains('/') && (options_.labels.empty() || options_.labels == "labels");
    return {run_with_error_context<Error>(
                name, [&] { return read_document_text(options_.path / name, options_.encoding); }),
            name, has_label ? name.substr(0, name.rfind('/')) : ""};
  }

 private:
  const InputOptions& options_;
  std::vector<std::string> file_names_;
  Index next_index_ = 0;
};

}  // namespace

std::unique_ptr<DocumentReader> make_directory_reader(const InputOptions& options,
                                                      std::vector<std::string> file_names) {
  return std::make_unique<DirectoryReader>(options, std::move(file_names));
}

}  // namespace ispnmf::io
