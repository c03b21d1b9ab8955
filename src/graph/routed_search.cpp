#include "graph/routed_search.hpp"

#include <bit>
#include <limits>

#include "backend/neighbour_heap.hpp"
#include "core/grouping.hpp"
#include "cpu/candidate_scanner.hpp"
#include "matrix/repartition.hpp"

namespace ispnmf::graph {
namespace {

/// The limit on the entries of the queries that a process holds at once.
constexpr Index kMaxRoutedEntryCount = Index{1} << 24;

/// The local samples for each process.
using SampleLists = std::vector<std::vector<Index>>;

template <class T>
Candidates<T> pack_samples(const Metric<T>& metric, std::ranges::range auto&& sample_indices) {
  Candidates<T> block = metric.make_empty_candidates();
  for (const Index j : sample_indices) metric.append_candidate(block, j);
  return block;
}

/// Samples that have been sent to other processes.
template <class T>
struct RoutedSamples {
  RoutedSamples(const Metric<T>& metric, const SampleLists& sample_lists)
      : send_counts(std::from_range,
                    sample_lists | std::views::transform([](const auto& list) { return std::ssize(list); })),
        exchange(metric.get_matrix().get_comm(), send_counts) {
    const Candidates<T> outgoing = pack_samples(metric, sample_lists | std::views::join);
    received = {matrix::exchange_columns(metric.get_matrix().get_comm(), outgoing.samples, send_counts),
                exchange.send_records(outgoing.squared_norms), exchange.send_records(outgoing.ids)};
  }

  std::vector<Index> send_counts;
  parallel::RecordExchange exchange;
  Candidates<T> received;
};

/// The queries that a process has received, and their neighbours among its candidates. A query is not
/// excluded from its own neighbours here, so it has one more.
template <class T>
class VisitingQueries {
 public:
  VisitingQueries(const Metric<T>& metric, const SampleLists& query_lists, Index k)
      : metric_(metric),
        queries_(metric, query_lists),
        k_(k + 1),
        query_indices_(make_indices(std::ssize(queries_.received.ids))),
        ids_(k_ * query_indices_.size(), std::numeric_limits<Index>::max()),
        distances_(ids_.size(), std::numeric_limits<T>::infinity()),
        origin_(Vector<T>::Zero(queries_.received.samples.feature_count)) {}

  const parallel::RecordExchange& get_exchange() const { return queries_.exchange; }
  const std::vector<Index>& get_query_indices() const { return query_indices_; }

  void scan_candidates(std::span<const Index> selected_queries, const Candidates<T>& candidates) {
    const Index query_count = std::ssize(query_indices_);
    cpu::scan_in_parallel<T>(
        scanners_,
        {queries_.received.samples.get_view(), origin_.data(), queries_.received.squared_norms.data(), -1,
         metric_.get_query_block().ignores_sign},
        query_indices_, selected_queries, candidates.get_block(), {0, std::ssize(candidates.ids)},
        {{ids_.data(), k_, query_count, 1, k_}, {distances_.data(), k_, query_count, 1, k_}}, [] {});
  }

  /// Returns the neighbours to the owners of the queries. Sent query i has the `heaps` column
  /// `heap_indices[i]`, and the local index `sample_indices[i]`. Collective.
  void merge_into_heaps(std::span<const Index> heap_indices, std::span<const Index> sample_indices,
                        const backend::NeighbourHeaps<T>& heaps) const {
    const Buffer<Index> ids = queries_.exchange.return_replies(ids_, k_);
    const Buffer<T> distances = queries_.exchange.return_replies(distances_, k_);
    const Index first_id = metric_.get_query_block().first_id;
    const Grouping replies(heap_indices, heaps.ids.column_count);
    parallel::run_parallel_for(heaps.ids.column_count, 256, [&](Range heap_range) {
      for (const Index i : replies[heap_range]) {
        for (Index e = i * k_; e < (i + 1) * k_; ++e) {
          if (first_id >= 0 && ids[e] == first_id + sample_indices[i]) continue;
          backend::insert_neighbour(distances[e], ids[e],
                                    heaps.squared_distances.get_pointer(0, heap_indices[i]),
                                    heaps.ids.get_pointer(0, heap_indices[i]), k_ - 1);
        }
      }
    });
  }

 private:
  const Metric<T>& metric_;
  RoutedSamples<T> queries_;
  Index k_;
  std::vector<Index> query_indices_;
  Buffer<Index> ids_;
  Buffer<T> distances_;
  Vector<T> origin_;  // the received queries are already centred
  std::vector<cpu::CandidateScanner<T>> scanners_{static_cast<std::size_t>(parallel::get_thread_count())};
};

/// Divides `cell_range` by the number of comparisons in each cell. Collective.
RegionPartition partition_cells(const parallel::Communicator& comm, const SearchCells& cells,
                                Range cell_range) {
  Matrix<double> counts = Matrix<double>::Zero(cell_range.count, 2);
  for (const std::int32_t cell_index : cells.cell_indices) {
    if (cell_index >= cell_range.first && cell_index < cell_range.end())
      ++counts(cell_index - cell_range.first, 0);
  }
  for (Index c = 0; c < cell_range.count; ++c) {
    for (const std::uint64_t mask : cells.get_probe_masks(cell_range.first + c))
      counts(c, 1) += std::popcount(mask);
  }
  const Vector<double> weights = (comm.reduce_sum(std::move(counts)).array() + 1).rowwise().prod();
  return {{weights.begin(), weights.end()}, comm.get_size()};
}

/// The candidates of a process, grouped by cell.
template <class T>
struct CellMembers {
  Candidates<T> candidates;
  Grouping members_by_cell;

  Candidates<T> copy_cell(Index c) const {
    Candidates<T> cell = candidates.make_empty_block();
    for (const Index j : members_by_cell[c]) {
      cell.samples.append_column(candidates.samples, j);
      cell.squared_norms.push_back(candidates.squared_norms[j]);
      cell.ids.push_back(candidates.ids[j]);
    }
    return cell;
  }
};

template <class T>
CellMembers<T> distribute_members(const Metric<T>& metric, const SearchCells& cells, Range cell_range,
                                  const RegionPartition& partition) {
  const matrix::DataMatrix<T>& x = metric.get_matrix();
  SampleLists member_lists(x.get_comm().get_size());
  for (Index j = 0; j < std::ssize(cells.cell_indices); ++j) {
    const Index c = cells.cell_indices[j] - cell_range.first;
    if (c >= 0 && c < cell_range.count)
      member_lists[partition.find_owner(c, x.get_local_samples().first + j)].push_back(j);
  }
  RoutedSamples<T> members(metric, member_lists);
  Buffer<Index> member_cells;
  for (const Index j : member_lists | std::views::join)
    member_cells.push_back(cells.cell_indices[j] - cell_range.first);
  return {std::move(members.received),
          Grouping(members.exchange.send_records(member_cells), cell_range.count)};
}

}  // namespace

template <class T>
void search_all_processes(const Metric<T>& metric, std::span<const Index> queries,
                          const backend::NeighbourHeaps<T>& heaps) {
  const matrix::DataMatrix<T>& x = metric.get_matrix();
  const SampleLists query_lists(x.get_comm().get_size(), {queries.begin(), queries.end()});
  VisitingQueries<T> visitors(metric, query_lists, heaps.ids.row_count);
  const Range sample_range{0, x.get_local_samples().count};
  const Index chunk_size = count_candidates_per_round(x, /*max_count=*/2048);
  for (Index j = 0; j < sample_range.count; j += chunk_size)
    visitors.scan_candidates(
        visitors.get_query_indices(),
        pack_samples(metric, std::views::iota(j, sample_range.get_subrange(j, chunk_size).end())));
  const SampleLists heap_lists(query_lists.size(), make_indices(std::ssize(queries)));
  visitors.merge_into_heaps(std::vector(std::from_range, heap_lists | std::views::join),
                            std::vector(std::from_range, query_lists | std::views::join), heaps);
}

template <class T>
void search_probed_cells(const Metric<T>& reference_metric, const Metric<T>& query_metric,
                         const SearchCells& cells, Range cell_range,
                         const backend::NeighbourHeaps<T>& heaps) {
  const parallel::Communicator& comm = reference_metric.get_matrix().get_comm();
  const RegionPartition partition = partition_cells(comm, cells, cell_range);
  const CellMembers<T> members = distribute_members(reference_metric, cells, cell_range, partition);
  const auto get_cells = [&](int process_rank) {
    const Range regions = partition.get_regions(process_rank);
    return Range{cell_range.first + regions.first, regions.count};
  };

  SampleLists all_query_lists(comm.get_size());
  std::vector<Index> entry_counts(comm.get_size());
  Index mask_width = 1;  // a query carries one bit for each cell of its destination
  for (int process_rank = 0; process_rank < comm.get_size(); ++process_rank) {
    all_query_lists[process_rank] = cells.list_probing_queries(get_cells(process_rank));
    for (const Index j : all_query_lists[process_rank])
      entry_counts[process_rank] +=
          query_metric.get_matrix().get_local_block().get_entry_count(j) + 3 * heaps.ids.row_count;
    mask_width = std::max(mask_width, ceil_div(get_cells(process_rank).count, 64));
  }
  const auto sum_counts = [](const std::vector<Index>& counts) {
    return std::reduce(counts.begin(), counts.end());
  };
  const Index slice_count = ceil_div(
      comm.reduce_max(std::max(sum_counts(entry_counts), sum_counts(comm.exchange_counts(entry_counts)))),
      kMaxRoutedEntryCount);

  for (Index slice_index = 0; slice_index < slice_count; ++slice_index) {
    SampleLists query_lists(comm.get_size());
    Buffer<std::uint64_t> probe_masks;
    for (int process_rank = 0; process_rank < comm.get_size(); ++process_rank) {
      const Range slice =
          Range{0, std::ssize(all_query_lists[process_rank])}.get_partition(slice_index, slice_count);
      query_lists[process_rank].assign_range(
          std::span(all_query_lists[process_rank]).subspan(slice.first, slice.count));
      const Range destination_cells = get_cells(process_rank);
      for (const Index j : query_lists[process_rank]) {
        const auto masks = probe_masks.insert(probe_masks.end(), mask_width, 0);
        for (Index c = 0; c < destination_cells.count; ++c)
          masks[c / 64] |= (cells.get_probe_masks(destination_cells.first + c)[j / 64] >> j % 64 & 1)
                           << c % 64;
      }
    }
    VisitingQueries<T> visitors(query_metric, query_lists, heaps.ids.row_count);
    probe_masks = visitors.get_exchange().send_records(probe_masks, mask_width);
    const Range local_regions = partition.get_regions(comm.get_rank());
    for (Index c = 0; c < local_regions.count; ++c) {
      std::vector<Index> probing_queries = visitors.get_query_indices();
      std::erase_if(probing_queries,
                    [&](Index q) { return (probe_masks[q * mask_width + c / 64] >> c % 64 & 1) == 0; });
      visitors.scan_candidates(probing_queries, members.copy_cell(local_regions.first + c));
    }
    const std::vector sent_queries(std::from_range, query_lists | std::views::join);
    visitors.merge_into_heaps(sent_queries, sent_queries, heaps);
  }
}

#define ISPNMF_INSTANTIATE(T)                                                                      \
  template void search_all_processes(const Metric<T>&, std::span<const Index>,                     \
                                     const backend::NeighbourHeaps<T>&);                           \
  template void search_probed_cells(const Metric<T>&, const Metric<T>&, const SearchCells&, Range, \
                                    const backend::NeighbourHeaps<T>&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::graph
