#include "text/corpus.hpp"

#include "parallel/threads.hpp"

namespace ispnmf::text {

std::vector<std::vector<std::int32_t>> Corpus::find_terms(const std::vector<std::string>& vocabulary) const {
  StringTable table;
  for (const std::string& term : vocabulary) table.insert_string(term);
  std::vector<std::vector<std::int32_t>> indices(counters.size());
  parallel::run_parallel_for(std::ssize(counters), 1, [&](Range range) {
    for (Index i = range.first; i < range.end(); ++i) indices[i] = counters[i].find_terms(table);
  });
  return indices;
}

matrix::ColumnBlock<float> Corpus::extract_counts(const std::vector<std::string>& vocabulary) {
  const std::vector<std::vector<std::int32_t>> feature_indices = find_terms(vocabulary);
  const int worker_count = parallel::compute_worker_count(std::ssize(blocks), 2);
  parallel::run_workers(worker_count, [&](int worker_index) {
    for (Index i = worker_index; i < std::ssize(blocks); i += worker_count)
      map_terms_to_features(feature_indices[blocks[i].counter_index], blocks[i].counts);
  });
  matrix::ColumnBlock<float> counts;
  counts.clear_columns(std::ssize(vocabulary), true);
  std::size_t entry_count = 0;
  for (const CountBlock& block : blocks) entry_count += block.counts.values.size();
  counts.values.reserve(entry_count);
  counts.feature_indices.reserve(entry_count);
  for (; !blocks.empty(); blocks.pop_front()) {
    const matrix::ColumnBlock<float>& block = blocks.front().counts;
    for (Index j = 0; j < block.get_column_count(); ++j) counts.append_column(block, j);
  }
  return counts;
}

}  // namespace ispnmf::text
