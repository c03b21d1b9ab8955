#pragma once

#include <vector>

#include "cpu/operations.hpp"

namespace ispnmf::cpu {

/// Accumulates a sum over samples in working precision, and flushes it to a double-precision sum after
/// `kMaxPartialSumTermCount` terms per column.
template <class T>
class MixedPrecisionAccumulator {
 public:
  void resize_and_zero(Index row_count, Index column_count) {
    partial_sum_.resize_and_zero(row_count, column_count);
  }

  /// Adds H X' for the padded tile `h` of the samples in `sample_range`.
  void add_cross_product(View<const T> h, const BlockView<T>& x, Range sample_range) {
    matrix::add_transposed_product<T>(h, x, sample_range, partial_sum_.get_view());
    // Each sparse entry is added separately, whereas a dense tile is first summed in registers.
    record_terms((x.column_offsets[sample_range.end()] - x.column_offsets[sample_range.first]) *
                 (x.is_sparse ? matrix::kMaxPartialSumTermCount / kTileSize : 1));
  }

  /// Adds H H'.
  void add_gram(View<const T> h) {
    kernels::get_active_kernels<T>().multiply_dense(h, h.get_transpose(), partial_sum_.get_view(),
                                                    kernels::OutputMode::kAccumulate);
    record_terms(h.row_count * h.column_count);
  }

  template <class U>
  void add_to_total(View<U> total, Range range) const {
    map_to_eigen(total.slice_columns(range)) +=
        map_to_eigen(partial_sum_.get_view().slice_columns(range)).template cast<U>();
    if (double_sum_.size() > 0)
      map_to_eigen(total.slice_columns(range)) += slice_columns(double_sum_, range).template cast<U>();
  }

 private:
  Index get_row_count() const { return partial_sum_.get_view().row_count; }
  Index get_column_count() const { return partial_sum_.get_view().column_count; }

  void record_terms(Index added_term_count) {
    term_count_ += added_term_count;
    if (term_count_ <= matrix::kMaxPartialSumTermCount * get_column_count()) return;
    if (double_sum_.size() == 0) double_sum_.setZero(get_row_count(), get_column_count());
    double_sum_ += map_to_eigen(partial_sum_.get_view()).template cast<double>();
    map_to_eigen(partial_sum_.get_view()).setZero();
    term_count_ = 0;
  }

  kernels::PaddedMatrix<T> partial_sum_;
  Matrix<double> double_sum_;
  Index term_count_ = 0;  // in `partial_sum_`, summed over all columns
};

/// One accumulator per worker thread.
template <class T>
using WorkerAccumulators = std::vector<MixedPrecisionAccumulator<T>>;

/// Returns the worker count for accumulating H X'. Each worker has a private r x m accumulator, so it must
/// process several entries per feature to amortize the reduction.
template <class T>
int count_accumulating_workers(const BlockView<T>& x) {
  return parallel::compute_worker_count(x.entry_count + x.column_count, 8 * x.feature_count + 4096);
}

template <class U, class T>
void sum_accumulators(const WorkerAccumulators<T>& accumulators, View<U> total) {
  parallel::run_parallel_for(total.column_count, 8 * kTileSize, [&](Range column_range) {
    for (Index tile_start = column_range.first; tile_start < column_range.end(); tile_start += kTileSize) {
      map_to_eigen(total.slice_columns(column_range.get_subrange(tile_start, kTileSize))).setZero();
      for (const MixedPrecisionAccumulator<T>& accumulator : accumulators)
        accumulator.add_to_total(total, column_range.get_subrange(tile_start, kTileSize));
    }
  });
}

}  // namespace ispnmf::cpu
