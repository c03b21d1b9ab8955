#include "io/loading/load_unordered.hpp"

#include <mutex>
#include <numeric>

#include "parallel/threads.hpp"
#include "parallel/transfer.hpp"

namespace ispnmf::io {
namespace {

template <class T>
struct Triplet {
  std::int32_t sample_index;  // relative to the first sample of the window
  std::int32_t feature_index;
  T value;
};

/// The triplets of one batch, whose sample indices are in [min_sample_index, max_sample_index].
template <class T>
struct TripletRun {
  Index file_offset = 0;
  std::span<Triplet<T>> triplets;
  Index min_sample_index = 0;
  Index max_sample_index = INT32_MAX;
};

/// Stores triplets at stable addresses, in blocks that are large enough for huge pages.
template <class T>
class TripletStore {
 public:
  TripletStore() = default;
  explicit TripletStore(Buffer<Triplet<T>> triplets) {
    runs_.push_back({0, blocks_.emplace_back(std::move(triplets))});
  }

  /// Stores the entries of `batch` whose sample is in `sample_window`. Thread-safe.
  void add_batch(const EntryBatch& batch, bool is_transposed, Range sample_window) {
    const Buffer<std::int32_t>& sample_indices = is_transposed ? batch.column_indices : batch.row_indices;
    const Buffer<std::int32_t>& feature_indices = is_transposed ? batch.row_indices : batch.column_indices;
    const auto first_sample_index = static_cast<std::int32_t>(sample_window.first);
    const auto is_in_range = [first_sample_index, count = static_cast<std::uint32_t>(sample_window.count)](
                                 std::int32_t sample_index) {
      return static_cast<std::uint32_t>(sample_index - first_sample_index) < count;
    };
    std::int32_t count = 0;
    std::int32_t min_sample_index = INT32_MAX;
    std::int32_t max_sample_index = 0;
    for (const std::int32_t sample_index : sample_indices) {
      count += is_in_range(sample_index) ? 1 : 0;
      min_sample_index = std::min(min_sample_index, sample_index);
      max_sample_index = std::max(max_sample_index, sample_index);
    }
    if (count == 0) return;
    Triplet<T>* next_triplet = allocate_run(
        {batch.file_offset, {}, min_sample_index - first_sample_index, max_sample_index - first_sample_index},
        count);
    for (std::size_t entry_index = 0; entry_index < sample_indices.size(); ++entry_index) {
      if (is_in_range(sample_indices[entry_index]))
        *next_triplet++ = {sample_indices[entry_index] - first_sample_index, feature_indices[entry_index],
                           static_cast<T>(batch.values[entry_index])};
    }
  }

  /// Calls `visit_triplet` on each triplet in `sample_range`, in file order. In a run that spans more than
  /// kCachedSampleCount samples, calls `prefetch_triplet` kPrefetchDistance triplets ahead.
  template <class Visitor, class Prefetcher = std::identity>
  void for_each_triplet(Range sample_range, const Visitor& visit_triplet,
                        const Prefetcher& prefetch_triplet = {}) const {
    constexpr Index kCachedSampleCount = 2048;
    constexpr std::size_t kPrefetchDistance = 24;
    for (const TripletRun<T>& run : runs_) {
      if (run.max_sample_index < sample_range.first || run.min_sample_index >= sample_range.end()) continue;
      const auto is_in_range = [sample_range](const Triplet<T>& triplet) {
        return static_cast<std::size_t>(triplet.sample_index - sample_range.first) <
               static_cast<std::size_t>(sample_range.count);
      };
      const std::span triplets = run.triplets;
      const bool needs_prefetch = run.max_sample_index - run.min_sample_index > kCachedSampleCount;
      for (std::size_t entry_index = 0; entry_index < triplets.size(); ++entry_index) {
        if (needs_prefetch && entry_index + kPrefetchDistance < triplets.size() &&
            is_in_range(triplets[entry_index + kPrefetchDistance]))
          static_cast<void>(prefetch_triplet(triplets[entry_index + kPrefetchDistance]));
        if (is_in_range(triplets[entry_index])) visit_triplet(triplets[entry_index]);
      }
    }
  }

  Index count_triplets() const {
    Index triplet_count = 0;
    for (const TripletRun<T>& run : runs_) triplet_count += std::ssize(run.triplets);
    return triplet_count;
  }

 private:
  Triplet<T>* allocate_run(TripletRun<T> run, std::size_t triplet_count) {
    constexpr std::size_t kTripletBlockSize = std::size_t{1} << 21;
    const std::lock_guard lock(mutex_);
    if (blocks_.empty() || blocks_.back().size() + triplet_count > blocks_.back().capacity()) {
      const std::size_t capacity =
          blocks_.empty() ? triplet_count : std::max(triplet_count, kTripletBlockSize);
      blocks_.emplace_back().reserve(capacity);
    }
    blocks_.back().resize(blocks_.back().size() + triplet_count);
    run.triplets = std::span(blocks_.back()).last(triplet_count);
    runs_.insert(std::ranges::upper_bound(runs_, run.file_offset, {}, &TripletRun<T>::file_offset), run);
    return run.triplets.data();
  }

  std::mutex mutex_;
  std::vector<Buffer<Triplet<T>>> blocks_;
  std::vector<TripletRun<T>> runs_;
};

void scan_all_entries(const parallel::Communicator& comm, const CoordinateStorage& entries,
                      const EntrySink& sink) {
  Index listed_count = 0;
  comm.run_and_propagate_errors(
      [&] { listed_count = entries.scan_partition(comm.get_rank(), comm.get_size(), sink); });
  listed_count = comm.reduce_sum(listed_count);
  if (listed_count != entries.declared_count) throw_entry_count_error(entries.declared_count, listed_count);
}

/// Converts the local counts, with bucket b at index b + 1, into global cumulative counts. Collective.
void accumulate_histogram(const parallel::Communicator& comm, NonzeroHistogram& histogram) {
  histogram.cumulative_counts = comm.reduce_sum(histogram.cumulative_counts);
  std::partial_sum(histogram.cumulative_counts.begin(), histogram.cumulative_counts.end(),
                   histogram.cumulative_counts.begin());
}

/// Redistributes `store` so that it contains the triplets of the local samples, and returns the local sample
/// range. Collective.
template <class T>
Range send_to_owners(const parallel::Communicator& comm, std::unique_ptr<TripletStore<T>>& store,
                     Range all_samples) {
  NonzeroHistogram histogram(all_samples.count);
  store->for_each_triplet(all_samples, [&](const Triplet<T>& triplet) {
    ++histogram.cumulative_counts[(triplet.sample_index >> histogram.bucket_shift) + 1];
  });
  const std::vector<Index> local_counts = histogram.cumulative_counts;
  accumulate_histogram(comm, histogram);

  std::vector<int> owner_ranks(local_counts.size());
  std::vector<Index> send_counts(comm.get_size());
  for (int rank = 0; rank < comm.get_size(); ++rank) {
    const Range rank_samples = histogram.compute_partition(all_samples, rank, comm.get_size());
    for (Index bucket_index = histogram.compute_bucket_index(rank_samples.first);
         bucket_index < histogram.compute_bucket_index(rank_samples.end()); ++bucket_index) {
      owner_ranks[bucket_index] = rank;
      send_counts[rank] += local_counts[bucket_index + 1];
    }
  }
  Buffer<Triplet<T>> send_buffer;
  comm.run_and_propagate_errors([&] { send_buffer.resize(store->count_triplets()); });
  std::vector<Index> send_offsets(comm.get_size());
  std::exclusive_scan(send_counts.begin(), send_counts.end(), send_offsets.begin(), Index{0});
  store->for_each_triplet(all_samples, [&](const Triplet<T>& triplet) {
    send_buffer[send_offsets[owner_ranks[triplet.sample_index >> histogram.bucket_shift]]++] = triplet;
  });
  store.reset();
  store = std::make_unique<TripletStore<T>>(
      parallel::RecordExchange(comm, send_counts).send_records(send_buffer));
  return histogram.compute_partition(all_samples, comm.get_rank(), comm.get_size());
}

/// Sorts `store` by sample with a counting sort. Each thread processes a subrange of `sample_range`.
template <class T>
matrix::ColumnBlock<T> sort_by_sample(const TripletStore<T>& store, Index feature_count, Range sample_range) {
  const Index stored_count = store.count_triplets();
  matrix::ColumnBlock<T> local_block{feature_count, true, Buffer<Index>(sample_range.count + 1, 0),
                                     Buffer<T>(stored_count), Buffer<std::int32_t>(stored_count)};
  const auto visit_in_parallel = [&](const auto&... visitors) {
    parallel::run_parallel_for(sample_range.count, local_block.get_grain_size(), [&](Range local_range) {
      store.for_each_triplet({sample_range.first + local_range.first, local_range.count}, visitors...);
    });
  };
  const auto get_write_offset = [end_offsets = local_block.column_offsets.data() + 1,
                                 first_sample_index =
                                     sample_range.first](const Triplet<T>& triplet) -> Index& {
    return end_offsets[triplet.sample_index - first_sample_index];
  };
  visit_in_parallel([get_write_offset](const Triplet<T>& triplet) { ++get_write_offset(triplet); });
  // After the scan, column_offsets[j + 1] is the start of sample j. The scatter advances it to the end.
  std::exclusive_scan(local_block.column_offsets.begin(), local_block.column_offsets.end(),
                      local_block.column_offsets.begin(), Index{0});
  std::int32_t* indices = local_block.feature_indices.data();
  T* values = local_block.values.data();
  visit_in_parallel(
      [=](const Triplet<T>& triplet) {
        const Index entry_index = get_write_offset(triplet)++;
        indices[entry_index] = triplet.feature_index;
        values[entry_index] = triplet.value;
      },
      [=](const Triplet<T>& triplet) {
        __builtin_prefetch(indices + get_write_offset(triplet), 1);
        __builtin_prefetch(values + get_write_offset(triplet), 1);
      });
  local_block.sort_and_merge_entries();
  return local_block;
}

}  // namespace

NonzeroHistogram compute_entry_histogram(const parallel::Communicator& comm, const CoordinateStorage& entries,
                                         bool is_transposed, Index sample_count) {
  NonzeroHistogram histogram(sample_count);
  std::mutex mutex;
  scan_all_entries(comm, entries, [&](const EntryBatch& batch) {
    const std::lock_guard lock(mutex);
    for (const std::int32_t sample_index : is_transposed ? batch.column_indices : batch.row_indices)
      ++histogram.cumulative_counts[(sample_index >> histogram.bucket_shift) + 1];
  });
  accumulate_histogram(comm, histogram);
  return histogram;
}

template <class T>
matrix::ColumnBlock<T> load_entries(const parallel::Communicator& comm, const CoordinateStorage& entries,
                                    bool is_transposed, Index feature_count, Range sample_window) {
  auto store = std::make_unique<TripletStore<T>>();
  scan_all_entries(comm, entries,
                   [&](const EntryBatch& batch) { store->add_batch(batch, is_transposed, sample_window); });
  Range sample_range{0, sample_window.count};
  if (comm.get_size() > 1) sample_range = send_to_owners(comm, store, sample_range);
  matrix::ColumnBlock<T> local_block;
  comm.run_and_propagate_errors([&] { local_block = sort_by_sample(*store, feature_count, sample_range); });
  return local_block;
}

template matrix::ColumnBlock<float> load_entries(const parallel::Communicator&, const CoordinateStorage&,
                                                 bool, Index, Range);
template matrix::ColumnBlock<double> load_entries(const parallel::Communicator&, const CoordinateStorage&,
                                                  bool, Index, Range);

}  // namespace ispnmf::io
