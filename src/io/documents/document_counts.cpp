#include "io/documents/document_counts.hpp"

#include <format>

#include "io/documents/document_text.hpp"
#include "io/documents/string_transfer.hpp"
#include "io/streams/pipeline.hpp"
#include "text/stop_words.hpp"
#include "text/stored_vocabulary.hpp"
#include "text/vocabulary.hpp"
#include "workflow/text_options.hpp"

namespace ispnmf::io {
namespace {

/// Adds the stop words that `options` selects to `settings`, and a line to `reports` if a list is
/// unavailable.
void load_stop_words(const InputOptions& options, text::TokenizerSettings& settings,
                     std::vector<std::string>& reports) {
  if (workflow::uses_built_in_stop_words(options)) {
    const auto& lists = text::get_built_in_stop_words();
    if (lists.contains(settings.language)) {
      settings.add_stop_words(lists.at(settings.language));
    } else if (settings.language != "none") {
      reports.push_back(std::format("there are no built-in stop words for {}; pass a file with --stop-words",
                                    settings.language));
    }
  }
  const std::string path = workflow::get_stop_words_path(options);
  if (path.empty()) return;
  const std::string contents = run_with_error_context<Error>(
      "--stop-words " + path, [&] { return read_document_text(path, options.encoding); });
  for (const auto characters : std::views::split(contents, '\n')) {
    const std::string_view line(characters);
    settings.add_stop_words(line.substr(0, line.find_first_of("#|")));
  }
}

/// Returns the settings of the model, or else of the options, which only process 0 reads. Collective.
text::TokenizerSettings resolve_tokenizer_settings(const parallel::Communicator& comm,
                                                   const InputOptions& options,
                                                   std::vector<std::string>& reports) {
  text::TokenizerSettings settings;
  comm.run_and_propagate_errors([&] {
    settings = text::parse_tokenizer_settings(options.text_model ? options.text_model->settings
                                                                 : options.text_options);
    if (!comm.is_root()) return;
    if (options.text_model) {
      settings = text::restore_tokenizer_settings(*options.text_model);
    } else {
      load_stop_words(options, settings, reports);
    }
  });
  settings.stop_words.insert_range(broadcast_strings(comm, {std::from_range, settings.stop_words}));
  return settings;
}

/// Counts the terms of the `document_count` local documents of `reader` on all threads, and stores their
/// names and labels in `documents`.
text::Corpus tokenize_documents(DocumentReader& reader, Index document_count,
                                const text::TokenizerSettings& settings, DocumentCounts& documents) {
  constexpr Index kMaxBatchBytes = Index{1} << 17;
  const Index max_batch_size =
      std::clamp<Index>(document_count / (16 * parallel::get_thread_count()), 1, 128);
  struct Batch {  // each thread reuses one
    text::TermCounter* counter = nullptr;
    Index counter_index = 0;
    Index first_document_index = 0;
    std::vector<DocumentRecord> records;
    text::CountBlock* block = nullptr;
  };
  text::Corpus corpus;
  documents.names.resize(document_count);
  documents.labels.resize(document_count);
  Index next_index = 0;
  const auto fetch_batch = [&](Index /*batch_index*/, Batch& batch) {
    if (next_index == document_count) return false;
    if (batch.counter == nullptr) {
      batch.counter_index = std::ssize(corpus.counters);
      batch.counter = &corpus.counters.emplace_back(settings);
    }
    batch.block = &corpus.blocks.emplace_back(batch.counter_index);
    batch.first_document_index = next_index;
    batch.records.clear();
    const Index end_index = std::min(document_count, next_index + max_batch_size);
    for (Index byte_count = 0; next_index < end_index && byte_count < kMaxBatchBytes; ++next_index)
      byte_count += std::ssize(batch.records.emplace_back(reader.read_next_record()).bytes);
    return true;
  };
  const auto count_batch = [&](Batch& batch) {
    matrix::ColumnBlock<float> counts;
    counts.clear_columns(0, true);
    for (Index i = 0; i < std::ssize(batch.records); ++i) {
      Document document = reader.decode_record(std::move(batch.records[i]));
      batch.counter->count_terms(document.text, counts);
      documents.names[batch.first_document_index + i] = std::move(document.name);
      documents.labels[batch.first_document_index + i] = std::move(document.label);
    }
    batch.block->counts = counts;  // the copy has no spare capacity
  };
  // The sizes of the documents are unknown, and one of them may be enough work for a thread.
  run_pipeline<Batch>(document_count * kMaxBatchBytes, fetch_batch, count_batch);
  return corpus;
}

std::string format_step_counts(const text::StepCounts& step) {
  return std::format("after {}: {} documents, {} terms", step.description, format_count(step.document_count),
                     format_count(step.term_count));
}

void apply_new_vocabulary(const parallel::Communicator& comm, const InputOptions& options,
                          const text::TokenizerSettings& settings, text::Corpus& corpus,
                          DocumentCounts& documents) {
  const Attributes& values = options.text_options;
  text::Vocabulary vocabulary =
      text::build_vocabulary(comm, corpus, settings,
                             {get_attribute<Index>(values, "min-df"), get_attribute<double>(values, "max-df"),
                              get_attribute<Index>(values, "max-terms")});
  comm.run_and_propagate_errors([&] { documents.counts = corpus.extract_counts(vocabulary.terms); });
  documents.step_reports.append_range(vocabulary.steps | std::views::transform(format_step_counts));
  workflow::TextModel model{text::encode_tokenizer_settings(settings), {}, {}, {}};
  if (!options.text_column.empty()) model.settings["text-column"] = options.text_column;
  if (comm.is_root()) {
    model.stop_words.assign_range(settings.stop_words);
    model.terms = std::move(vocabulary.terms);
    model.surface_forms = std::move(vocabulary.surface_forms);
  }
  documents.text_model = std::make_shared<const workflow::TextModel>(std::move(model));
}

void apply_model_vocabulary(const parallel::Communicator& comm, const InputOptions& options,
                            text::Corpus& corpus, DocumentCounts& documents) {
  documents.text_model = options.text_model;
  const std::vector<std::string> terms = broadcast_strings(comm, options.text_model->terms);
  comm.run_and_propagate_errors([&] { documents.counts = corpus.extract_counts(terms); });
  const matrix::ColumnBlock<float>& counts = documents.counts;
  std::vector<std::int32_t> term_occurs(terms.size());
  for (const std::int32_t feature_index : counts.feature_indices) term_occurs[feature_index] = 1;
  Index document_count = 0;
  for (Index j = 0; j < counts.get_column_count(); ++j)
    document_count += counts.get_entry_count(j) > 0 ? 1 : 0;
  const text::StepCounts step{"the model's tokenization and vocabulary", comm.reduce_sum(document_count),
                              std::ranges::count(comm.reduce_max(term_occurs), 1)};
  if (step.term_count == 0)
    throw Error(
        std::format("the documents have none of the model's {} terms", format_count(std::ssize(terms))));
  documents.step_reports.push_back(format_step_counts(step));
}

}  // namespace

DocumentCounts count_document_terms(const parallel::Communicator& comm, DocumentReader& reader,
                                    const InputOptions& options) {
  DocumentCounts documents;
  const text::TokenizerSettings settings = resolve_tokenizer_settings(comm, options, documents.step_reports);
  const Index document_count = reader.partition_documents(comm);
  text::Corpus corpus;
  comm.run_and_propagate_errors(
      [&] { corpus = tokenize_documents(reader, document_count, settings, documents); });
  if (options.text_model) {
    apply_model_vocabulary(comm, options, corpus, documents);
  } else {
    apply_new_vocabulary(comm, options, settings, corpus, documents);
  }
  documents.names = gather_strings(comm, std::move(documents.names));
  documents.labels = gather_strings(comm, std::move(documents.labels));
  return documents;
}

}  // namespace ispnmf::io
