#include "io/documents/document_source.hpp"

#include <format>

#include "io/documents/detection.hpp"
#include "io/documents/document_counts.hpp"
#include "io/loading/balanced_blocks.hpp"
#include "io/loading/labels.hpp"
#include "io/loading/utf8_list.hpp"
#include "workflow/input.hpp"
#include "workflow/text_options.hpp"

namespace ispnmf::io {
namespace {

/// Holds the counts in memory, because the shape is known only after all documents are read.
class DocumentSource final : public DataSource {
 public:
  DocumentSource(const parallel::Communicator& comm, const InputOptions& options, DocumentReader& reader)
      : comm_(comm), options_(options), documents_(count_document_terms(comm, reader, options)) {
    if (comm.get_size() > 1) {
      std::vector<matrix::ColumnBlock<float>> blocks;
      blocks.push_back(std::move(documents_.counts));
      documents_.counts = concatenate_balanced(comm, std::move(blocks));
    }
    comm.run_on_root([&] { column_names_ = reader.list_column_names(); });
    const Index sample_count = comm.reduce_sum(get_local_sample_count());
    if (sample_count > kMaxAxisLength)
      throw Error(std::format("there are {} documents, but the limit is {}", sample_count, kMaxAxisLength));
    metadata_.format = metadata_.inferred_layout = reader.describe_format();
    metadata_.notes = std::move(documents_.step_reports);
    metadata_.type_name = "float32";
    metadata_.sample_count = sample_count;
    metadata_.feature_count = documents_.counts.feature_count;
    metadata_.entry_count = comm.reduce_sum(get_local_entry_count());
    metadata_.is_sparse = true;
  }

  const InputOptions& get_options() const override { return options_; }
  const MatrixMetadata& get_metadata() const override { return metadata_; }
  Index get_local_sample_count() const override { return documents_.counts.get_column_count(); }
  Index get_local_entry_count() const override { return std::ssize(documents_.counts.values); }
  void read_local_block(matrix::ColumnBlock<float>& local_block) override { copy_counts(local_block); }
  void read_local_block(matrix::ColumnBlock<double>& local_block) override { copy_counts(local_block); }

  void stream_blocks(const std::function<void(Range, matrix::ColumnBlock<double>&)>& consume_block) override {
    matrix::ColumnBlock<double> block;
    copy_counts(block);
    consume_block(comm_.gather_partition(block.get_column_count()).get_block(comm_.get_rank()), block);
  }

  Annotations read_annotations() override {
    Source source{.row_count = metadata_.sample_count,
                  .column_count = metadata_.feature_count,
                  .text_encoding = options_.encoding};
    source.read_names = [this](Axis axis) -> List {
      return axis == Axis::kRows ? documents_.names : documents_.text_model->surface_forms;
    };
    // The reader has already selected the labels by name.
    source.read_labels = [this](const std::string& /*name*/) {
      return std::ranges::all_of(documents_.labels, &std::string::empty) ? List()
                                                                         : parse_labels(documents_.labels);
    };
    source.list_sample_columns = [this] { return column_names_; };
    Annotations annotations;
    run_with_error_context<InputError>(options_.path.string(), [&] {
      comm_.run_on_root([&] {
        annotations = load_annotations(source, Axis::kRows, options_);
        validate_utf8_list(annotations.sample_names, "sample_names");
        validate_utf8_list(annotations.labels, "labels");
      });
    });
    annotations.text_model = documents_.text_model;
    return annotations;
  }

  std::string describe_other_matrices() override { return ""; }

 private:
  template <class T>
  void copy_counts(matrix::ColumnBlock<T>& block) const {
    const matrix::ColumnBlock<float>& counts = documents_.counts;
    comm_.run_and_propagate_errors([&] {
      block = {counts.feature_count, true, counts.column_offsets,
               Buffer<T>(counts.values.begin(), counts.values.end()), counts.feature_indices};
    });
  }

  const parallel::Communicator& comm_;
  InputOptions options_;
  DocumentCounts documents_;
  std::vector<std::string> column_names_;
  MatrixMetadata metadata_;
};

void reject_matrix_options(const InputOptions& options, DocumentLayout layout) {
  std::vector<std::string> accepted_names{"labels", "format", "encoding"};
  accepted_names.append_range(options.preset_option_names);
  if (options.sample_axis == Axis::kRows) accepted_names.emplace_back("samples-in");
  if (layout != DocumentLayout::kDirectory && options.path.extension() == ".zip")
    accepted_names.emplace_back("dataset");
  if (layout == DocumentLayout::kTable) accepted_names.emplace_back("header");
  if (layout == DocumentLayout::kTable && options.path.extension() == ".xlsx")
    accepted_names.emplace_back("sheet");
  if (layout == DocumentLayout::kTable || layout == DocumentLayout::kJsonLines)
    accepted_names.emplace_back("text-column");
  for (const Option<InputOptions>& option : workflow::get_input_option_table().get_options()) {
    const std::string& name = option.spec.name;
    if (option.get_value(options) && !options.text_options.contains(name) &&
        !std::ranges::contains(accepted_names, name))
      throw OptionError(name, "does not apply to these documents");
  }
}

std::unique_ptr<DocumentReader> make_document_reader(const InputOptions& options, DocumentInput input) {
  switch (input.layout) {
    case DocumentLayout::kDirectory:
      return make_directory_reader(options, std::move(input.file_names));
    case DocumentLayout::kTable:
      return make_table_column_reader(options);
    case DocumentLayout::kJsonLines:
      return make_json_lines_reader(options);
    default:
      return make_line_reader(options);
  }
}

}  // namespace

std::unique_ptr<DataSource> open_documents(const parallel::Communicator& comm, const InputOptions& options) {
  DocumentInput input;
  comm.run_on_root([&] { input = detect_documents(options); });
  comm.broadcast_value(input.layout);
  if (input.layout == DocumentLayout::kNone) return nullptr;
  reject_matrix_options(options, input.layout);
  if (options.text_model)
    workflow::reject_text_options(options, "does not apply: new documents are tokenized as the model's were");
  std::unique_ptr<DocumentReader> reader;
  comm.run_and_propagate_errors([&] { reader = make_document_reader(options, std::move(input)); });
  return std::make_unique<DocumentSource>(comm, options, *reader);
}

InputOptions remove_document_options(InputOptions options) {
  if (!options.text_column.empty())
    throw OptionError("text-column", "applies only to a table or a JSON Lines file");
  workflow::reject_text_options(
      options,
      "applies only to documents, but the input is a matrix; if it is text, pass --format documents");
  options.text_options.clear();
  return options;
}

std::vector<std::filesystem::path> list_document_files(const InputOptions& options) {
  try {
    if (!std::filesystem::is_directory(options.path)) return {};
    const DocumentInput input = detect_documents(options);
    if (input.layout == DocumentLayout::kNone) return {};
    return input.file_names |
           std::views::transform([&](const std::string& name) { return options.path / name; }) |
           std::ranges::to<std::vector>();
  } catch (const std::exception&) {
    return {};  // open_documents reports the error
  }
}

}  // namespace ispnmf::io
