#pragma once

#include <tuple>

#include "graph/neighbours.hpp"

namespace ispnmf::graph {

/// Centred samples, packed for transfer.
template <class T>
struct Candidates {
  matrix::ColumnBlock<T> samples;
  Buffer<T> squared_norms;
  Buffer<Index> ids;
  Buffer<Index> cell_offsets{0};  ///< only on the ring

  backend::CandidateBlock<T> get_block() const {
    return {samples.get_view(), squared_norms.data(), ids.data()};
  }

  /// Returns a block without samples, with the same feature count and storage format.
  Candidates make_empty_block() const {
    return {{samples.feature_count, samples.is_sparse, {0}, {}, {}}, {}, {}, {0}};
  }
  auto tie_arrays() {
    return std::tie(samples.column_offsets, samples.values, samples.feature_indices, squared_norms, ids,
                    cell_offsets);
  }
};

/// Computes squared distances as |a|^2 + |b|^2 - 2 a'b. Dense points are first centred on the mean of the
/// references, so that a common offset does not cause catastrophic cancellation.
template <class T>
class Metric {
 public:
  /// Prepares distances from the samples of `x` to `references`, which may be the same matrix.
  Metric(const matrix::DataMatrix<T>& x, const matrix::DataMatrix<T>& references, DistanceKind distance_kind);

  const matrix::DataMatrix<T>& get_matrix() const { return x_; }

  /// Returns the local samples as queries, in host memory.
  backend::QueryBlock<T> get_query_block() const {
    return {x_.get_local_block().get_view(), centre_.data(), squared_norms_.data(),
            is_reference_ ? x_.get_local_samples().first : -1, distance_kind_ == DistanceKind::kLines};
  }

  Candidates<T> make_empty_candidates() const;

  /// Appends local sample j to `block`.
  void append_candidate(Candidates<T>& block, Index j) const;

 private:
  const matrix::DataMatrix<T>& x_;
  DistanceKind distance_kind_;
  bool is_reference_;
  Vector<T> centre_;
  Vector<T> squared_norms_;
};

/// Returns how many samples of `x` a process compares at once: enough for efficient kernels, and few enough
/// to bound the duration of a step and its memory. Collective.
template <class T>
Index count_candidates_per_round(const matrix::DataMatrix<T>& x, Index max_count,
                                 Index max_entry_count = Index{1} << 21) {
  const Index entries_per_sample =
      x.get_comm().reduce_sum(std::ssize(x.get_local_block().values)) / x.get_sample_count() + 1;
  return std::clamp<Index>(max_entry_count / entries_per_sample, 64, max_count);
}

}  // namespace ispnmf::graph
