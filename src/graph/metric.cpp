#include "graph/metric.hpp"

#include "parallel/threads.hpp"

namespace ispnmf::graph {

template <class T>
Metric<T>::Metric(const matrix::DataMatrix<T>& x, const matrix::DataMatrix<T>& references,
                  DistanceKind distance_kind)
    : x_(x),
      distance_kind_(distance_kind),
      is_reference_(&x == &references),
      squared_norms_(x.get_local_block().get_column_count()) {
  const matrix::ColumnBlock<T>& local_block = x.get_local_block();
  // Rounding the mean to float makes it, and therefore every distance and tie, independent of the partition.
  const double inverse_sample_count =
      distance_kind == DistanceKind::kPoints ? 1 / static_cast<double>(references.get_sample_count()) : 0;
  if (!local_block.is_sparse)
    centre_ =
        (inverse_sample_count * references.get_feature_sums()).template cast<float>().template cast<T>();
  parallel::run_parallel_for(
      local_block.get_column_count(), local_block.get_grain_size(), [&](Range sample_range) {
        for (Index j = sample_range.first; j < sample_range.end(); ++j) {
          squared_norms_[j] = local_block.is_sparse
                                  ? local_block.get_column_values(j).squaredNorm()
                                  : (local_block.get_column_values(j) - centre_).squaredNorm();
        }
      });
}

template <class T>
Candidates<T> Metric<T>::make_empty_candidates() const {
  Candidates<T> block;
  block.samples.clear_columns(x_.get_feature_count(), x_.get_local_block().is_sparse);
  return block;
}

template <class T>
void Metric<T>::append_candidate(Candidates<T>& block, Index j) const {
  block.samples.append_column(x_.get_local_block(), j);
  if (!block.samples.is_sparse) block.samples.get_column_values(std::ssize(block.ids)) -= centre_;
  block.squared_norms.push_back(squared_norms_[j]);
  block.ids.push_back(x_.get_local_samples().first + j);
}

template class Metric<float>;
template class Metric<double>;

}  // namespace ispnmf::graph
