#include "io/input.hpp"

#include "io/documents/detection.hpp"
#include "io/documents/document_source.hpp"
#include "io/formats/formats.hpp"
#include "io/loading/raw_counts.hpp"
#include "io/loading/source_reader.hpp"
#include "io/streams/descriptor.hpp"
#include "workflow/text_options.hpp"

namespace ispnmf::io {
std::unique_ptr<DataSource> open_input(const parallel::Communicator& comm, const InputOptions& options) {
  return run_with_error_context<InputError>(options.path.string(), [&] {
    if (std::unique_ptr<DataSource> documents = open_documents(comm, options)) return documents;
    Source source;
    std::vector<Index> layout_summary;
    comm.run_on_root([&] {
      const std::string advice = suggest_document_options(options);
      try {
        source = open_source(options, ReadTarget::kMatrix, layout_summary);
      } catch (const Error& error) {
        if (advice.empty()) throw;
        throw Error(error.what() + ("; " + advice));
      }
      if (!advice.empty()) source.notes.push_back(advice);
    });
    if (options.requires_raw_counts.value_or(false))
      comm.run_on_root([&] { verify_raw_counts(source, options); });
    comm.broadcast_value(layout_summary);
    comm.run_and_propagate_errors([&] {
      if (!comm.is_root()) source = open_source(options, ReadTarget::kMatrix, layout_summary);
    });
    return make_data_source(comm, remove_document_options(options), std::move(source));
  });
}

std::vector<std::filesystem::path> list_input_files(const InputOptions& options) {
  std::vector<std::filesystem::path> files = options.list_paths();
  if (const auto document_files = list_document_files(options); !document_files.empty()) {
    files.append_range(document_files);
  } else {
    for (const std::filesystem::path& path : options.list_paths())
      files.append_range(list_member_files(path));
  }
  if (const std::string path = workflow::get_stop_words_path(options); !path.empty())
    files.emplace_back(path);
  if (!options.batch_key.empty()) files.emplace_back(options.batch_key);
  if (!options.labels.empty()) files.emplace_back(options.labels);
  return files;
}

}  // namespace ispnmf::io
