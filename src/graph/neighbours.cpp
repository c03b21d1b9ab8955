#include "graph/neighbours.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/grouping.hpp"
#include "cpu/candidate_scanner.hpp"
#include "graph/routed_search.hpp"
#include "parallel/ring.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::graph {
namespace {

/// The neighbours found so far, as one max-heap per query.
template <class T>
struct SearchState {
  SearchState(Index k, Index query_count)
      : ids(Matrix<Index>::Constant(k, query_count, std::numeric_limits<Index>::max())),
        squared_distances(Matrix<T>::Constant(k, query_count, std::numeric_limits<T>::infinity())) {}

  backend::NeighbourHeaps<T> get_host_heaps() {
    return {ids.modify_on_host(), squared_distances.modify_on_host()};
  }

  Neighbours<T> take_neighbours() {
    return {std::move(ids.modify_on_host()), std::move(squared_distances.modify_on_host())};
  }

  MirroredMatrix<Index> ids;
  MirroredMatrix<T> squared_distances;
};

/// An exhaustive search runs on the device, and any other on the host.
template <class T>
class CellSearch {
 public:
  /// `query_matrix` may be the same object as `x`.
  CellSearch(const matrix::DataMatrix<T>& x, const SearchCells& cells,
             const matrix::DataMatrix<T>& query_matrix, DistanceKind distance_kind)
      : x_(x),
        cells_(cells),
        is_routed_(!cells.is_exhaustive && x.get_comm().get_size() >= kMinRoutedProcessCount),
        query_indices_(make_indices(query_matrix.get_local_samples().count)),
        cell_members_(cells.cell_indices, cells.cell_count),
        metric_(x, x, distance_kind),
        query_metric_(&query_matrix == &x ? metric_ : Metric<T>(query_matrix, x, distance_kind)),
        query_block_(query_metric_.get_query_block()) {
    if (cells.is_exhaustive) upload_queries(query_matrix);
    // With more rounds, the share of a process is smaller and a routed query visits more of them.
    const Index samples_per_process = is_routed_
                                          ? count_candidates_per_round(x, 32768, Index{1} << 23)
                                          : count_candidates_per_round(x, cells.is_exhaustive ? 2048 : 16384);
    cells_per_round_ = std::max<Index>(
        1, samples_per_process * x.get_comm().get_size() * cells.cell_count / x.get_sample_count());
  }

  /// Compares the queries with the members of the cells starting at `first_cell_index`, and returns the index
  /// of the first unprocessed cell.
  Index run_round(Index first_cell_index, SearchState<T>& state) const {
    const Range cell_range = Range{0, cells_.cell_count}.get_subrange(first_cell_index, cells_per_round_);
    if (is_routed_) {
      search_probed_cells(metric_, query_metric_, cells_, cell_range, state.get_host_heaps());
      return cell_range.end();
    }
    Candidates<T> local_candidates = collect_candidates(cell_range);
    parallel::rotate_blocks(
        x_.get_comm(), local_candidates, x_.get_comm().get_size() - 1,
        [&](const parallel::RingStep<Candidates<T>>& ring_step) {
          if (cells_.is_exhaustive) return scan_on_device(ring_step, state);
          const Buffer<Index>& cell_offsets = ring_step.block.cell_offsets;
          for (Index c = 0; c < cell_range.count; ++c) {
            const Range member_range{cell_offsets[c], cell_offsets[c + 1] - cell_offsets[c]};
            if (member_range.count == 0) continue;
            cpu::scan_in_parallel<T>(scanners_, query_block_, query_indices_,
                                     cells_.list_probing_queries({cell_range.first + c, 1}),
                                     ring_step.block.get_block(), member_range, state.get_host_heaps(),
                                     ring_step.get_poll_function());
          }
        });
    return cell_range.end();
  }

 private:
  Candidates<T> collect_candidates(Range cell_range) const {
    Candidates<T> block = metric_.make_empty_candidates();
    for (Index cell_index = cell_range.first; cell_index < cell_range.end(); ++cell_index) {
      for (const Index j : cell_members_[cell_index]) metric_.append_candidate(block, j);
      block.cell_offsets.push_back(block.samples.get_column_count());
    }
    return block;
  }

  void upload_queries(const matrix::DataMatrix<T>& query_matrix) {
    const kernels::BlockView<T> samples = query_block_.samples;
    uploaded_centre_ = backend::UploadedArray<T>(
        std::span(query_block_.centre, samples.is_sparse ? 0 : samples.feature_count));
    uploaded_norms_ = backend::UploadedArray<T>(std::span(query_block_.squared_norms, samples.column_count));
    query_block_.samples = query_matrix.get_device_view();
    query_block_.centre = uploaded_centre_.get_data();
    query_block_.squared_norms = uploaded_norms_.get_data();
  }

  void scan_on_device(const parallel::RingStep<Candidates<T>>& ring_step, SearchState<T>& state) const {
    const backend::UploadedBlock<T> samples(ring_step.block.samples.get_view());
    const backend::UploadedArray squared_norms(ring_step.block.squared_norms);
    const backend::UploadedArray ids(ring_step.block.ids);
    backend::get_operations<T>().update_nearest_neighbours(
        query_block_, {samples.get_view(), squared_norms.get_data(), ids.get_data()},
        {state.ids.modify_on_device(), state.squared_distances.modify_on_device()},
        ring_step.get_poll_function());
  }

  const matrix::DataMatrix<T>& x_;
  const SearchCells& cells_;
  bool is_routed_;
  std::vector<Index> query_indices_;
  Grouping cell_members_;
  Metric<T> metric_;
  Metric<T> query_metric_;
  backend::QueryBlock<T> query_block_;  // in device memory if the search is exhaustive
  backend::UploadedArray<T> uploaded_centre_;
  backend::UploadedArray<T> uploaded_norms_;
  Index cells_per_round_ = 1;
  mutable std::vector<cpu::CandidateScanner<T>> scanners_ =
      std::vector<cpu::CandidateScanner<T>>(parallel::get_thread_count());
};

}  // namespace

std::vector<Index> SearchCells::list_probing_queries(Range cell_range) const {
  std::vector<Index> query_indices;
  for (Index mask_index = 0; mask_index < std::ssize(get_probe_masks(0)); ++mask_index) {
    std::uint64_t mask_bits = 0;
    for (Index c = cell_range.first; c < cell_range.end(); ++c) mask_bits |= get_probe_masks(c)[mask_index];
    for (; mask_bits != 0; mask_bits &= mask_bits - 1)
      query_indices.push_back(mask_index * 64 + std::countr_zero(mask_bits));
  }
  return query_indices;
}

SearchCells SearchCells::make_exhaustive_cells(Index sample_count, Range local_samples) {
  SearchCells cells;
  cells.cell_count = ceil_div(sample_count, 64);
  for (Index j = local_samples.first; j < local_samples.end(); ++j)
    cells.cell_indices.push_back(static_cast<std::int32_t>(j % cells.cell_count));
  return cells;
}

template <class T>
Neighbours<T> find_nearest_references(const matrix::DataMatrix<T>& references,
                                      const matrix::DataMatrix<T>& queries, Index k, const SearchCells& cells,
                                      Observer& observer, const std::string& checkpoint_name,
                                      DistanceKind distance_kind) {
  SearchState<T> state(k, queries.get_local_samples().count);
  Index cell_index = 0;
  CheckpointScope checkpoint_scope(observer, checkpoint_name);
  checkpoint_scope.register_partitioned("ids", state.ids)
      .register_partitioned("distances", state.squared_distances)
      .register_replicated("cell", cell_index);

  const CellSearch<T> search(references, cells, queries, distance_kind);
  while (k > 0 && cell_index < cells.cell_count) {
    cell_index = search.run_round(cell_index, state);
    observer.report_step({cell_index, cells.cell_count});
  }
  return state.take_neighbours();
}

template <class T>
Neighbours<T> find_exact_neighbours(const matrix::DataMatrix<T>& x, Index k, std::span<const Index> queries,
                                    DistanceKind distance_kind) {
  SearchState<T> state(k, std::ssize(queries));
  if (k > 0) search_all_processes(Metric<T>(x, x, distance_kind), queries, state.get_host_heaps());
  return state.take_neighbours();
}

#define ISPNMF_INSTANTIATE(T)                                                                                \
  template Neighbours<T> find_exact_neighbours(const matrix::DataMatrix<T>&, Index, std::span<const Index>,  \
                                               DistanceKind);                                                \
  template Neighbours<T> find_nearest_references(const matrix::DataMatrix<T>&, const matrix::DataMatrix<T>&, \
                                                 Index, const SearchCells&, Observer&, const std::string&,   \
                                                 DistanceKind);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::graph
