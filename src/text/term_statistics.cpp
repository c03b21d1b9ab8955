#include "text/term_statistics.hpp"

#include <cstring>
#include <ranges>

#include "parallel/threads.hpp"
#include "parallel/transfer.hpp"

namespace ispnmf::text {
namespace {

/// A serialized TermRecord is this header, the term and the surface form.
struct RecordHeader {
  Index occurrence_count;
  Index document_count;
  std::uint32_t term_length;
  std::uint32_t surface_form_length;
};

void serialize_record(const TermRecord& record, std::string& bytes) {
  const RecordHeader header{record.occurrence_count, record.document_count,
                            static_cast<std::uint32_t>(record.term.size()),
                            static_cast<std::uint32_t>(record.surface_form.size())};
  bytes.append(reinterpret_cast<const char*>(&header), sizeof(header)).append(record.term);
  bytes.append(record.surface_form);
}

template <class Visitor>
void for_each_serialized_record(const Buffer<char>& bytes, const Visitor& visit_record) {
  for (const char* cursor = bytes.data(); cursor < bytes.data() + bytes.size();) {
    RecordHeader header{};
    std::memcpy(&header, cursor, sizeof(header));
    const std::string_view term(cursor + sizeof(header), header.term_length);
    const std::string_view surface_form(term.end(), header.surface_form_length);
    visit_record(TermRecord{term, surface_form, header.occurrence_count, header.document_count});
    cursor = surface_form.end();
  }
}

/// Returns the number that selects the process and the thread that merge `record`.
Index compute_shard_key(const TermRecord& record) {
  return static_cast<Index>(hash_string(record.term.empty() ? record.surface_form : record.term) >> 32);
}

/// Sends the records of each term to one process, and returns those that this process receives. Collective.
Buffer<char> shuffle_records(const parallel::Communicator& comm, const Corpus& corpus) {
  const Index counter_count = std::ssize(corpus.counters);
  std::vector<Index> byte_counts(comm.get_size());
  Buffer<char> bytes;
  comm.run_and_propagate_errors([&] {
    std::vector<std::vector<std::string>> messages(counter_count, std::vector<std::string>(comm.get_size()));
    parallel::run_parallel_for(counter_count, 1, [&](Range range) {
      for (Index i = range.first; i < range.end(); ++i) {
        corpus.counters[i].for_each_record([&](const TermRecord& record) {
          serialize_record(record, messages[i][compute_shard_key(record) % comm.get_size()]);
        });
      }
    });
    for (int rank = 0; rank < comm.get_size(); ++rank) {
      for (const std::vector<std::string>& counter_messages : messages) {
        const std::string& message = counter_messages[rank];
        bytes.resize(bytes.size() + message.size());
        message.copy(bytes.data() + bytes.size() - message.size(), message.size());
        byte_counts[rank] += std::ssize(message);
      }
    }
  });
  return comm.get_size() == 1 ? std::move(bytes)
                              : parallel::RecordExchange(comm, byte_counts).send_records(bytes);
}

/// Sums the records of the terms that one thread owns.
class TermShard {
 public:
  void add_record(const TermRecord& record) {
    const auto [form_index, is_new_form] = surface_forms_.insert_string(record.surface_form);
    if (record.term.empty()) {
      if (is_new_form) forms_.push_back({});
      statistics_.stop_word_count += is_new_form ? 1 : 0;
      return;
    }
    if (is_new_form) {
      const bool is_bigram = record.surface_form.contains(' ');
      const auto [term_index, is_new_term] = terms_.insert_string(record.term);
      if (is_new_term) totals_.push_back({.best_form_index = form_index});
      if (is_new_term) ++(is_bigram ? statistics_.bigram_count : statistics_.unigram_count);
      forms_.push_back({.term_index = term_index});
      statistics_.word_count += is_bigram ? 0 : 1;
    }
    Form& form = forms_[form_index];
    TermTotal& total = totals_[form.term_index];
    form.occurrence_count += record.occurrence_count;
    total.document_frequency += record.document_count;
    // The counts only increase, so comparing after each increase finds the final maximum.
    const Index best_count = forms_[total.best_form_index].occurrence_count;
    if (form.occurrence_count > best_count ||
        (form.occurrence_count == best_count &&
         record.surface_form < surface_forms_.get_string(total.best_form_index)))
      total.best_form_index = form_index;
  }

  /// Returns the counts of distinct items, without the frequent terms.
  const CorpusStatistics& get_statistics() const { return statistics_; }

  void serialize_frequent_terms(Index min_document_frequency, std::string& bytes) const {
    for (const auto& [term_index, total] : std::views::enumerate(totals_)) {
      if (total.document_frequency < min_document_frequency) continue;
      serialize_record({terms_.get_string(term_index), surface_forms_.get_string(total.best_form_index), 0,
                        total.document_frequency},
                       bytes);
    }
  }

 private:
  struct Form {
    Index occurrence_count = 0;
    std::int32_t term_index = -1;
  };
  struct TermTotal {
    Index document_frequency = 0;
    std::int32_t best_form_index = 0;
  };

  StringTable surface_forms_;
  std::vector<Form> forms_;
  StringTable terms_;
  std::vector<TermTotal> totals_;
  CorpusStatistics statistics_;
};

std::vector<TermShard> merge_records(const Buffer<char>& records, int process_count) {
  constexpr Index kMinBytesPerThread = Index{1} << 18;
  const int shard_count = parallel::compute_worker_count(std::ssize(records), kMinBytesPerThread);
  std::vector<TermShard> shards(shard_count);
  parallel::run_workers(shard_count, [&](int shard_index) {
    TermShard shard;
    for_each_serialized_record(records, [&](const TermRecord& record) {
      if (compute_shard_key(record) / process_count % shard_count == shard_index) shard.add_record(record);
    });
    shards[shard_index] = std::move(shard);
  });
  return shards;
}

}  // namespace

CorpusStatistics compute_corpus_statistics(const parallel::Communicator& comm, const Corpus& corpus,
                                           Index min_document_frequency) {
  constexpr std::array kCounts{&CorpusStatistics::stop_word_count, &CorpusStatistics::word_count,
                               &CorpusStatistics::unigram_count, &CorpusStatistics::bigram_count};
  const Buffer<char> records = shuffle_records(comm, corpus);
  CorpusStatistics statistics;
  std::string local_terms;
  comm.run_and_propagate_errors([&] {
    for (const TermShard& shard : merge_records(records, comm.get_size())) {
      shard.serialize_frequent_terms(min_document_frequency, local_terms);
      for (const auto count : kCounts) statistics.*count += shard.get_statistics().*count;
    }
  });
  for (const auto count : kCounts) statistics.*count = comm.reduce_sum(statistics.*count);
  Buffer<char> frequent_terms = parallel::gather_to_root<char>(comm, local_terms);
  comm.broadcast_value(frequent_terms);
  for_each_serialized_record(frequent_terms, [&](const TermRecord& record) {
    statistics.frequent_terms.emplace_back(std::string(record.term), std::string(record.surface_form),
                                           record.document_count);
  });
  std::ranges::sort(statistics.frequent_terms, {}, &TermStatistics::term);
  return statistics;
}

}  // namespace ispnmf::text
