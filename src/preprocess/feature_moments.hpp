#pragma once

#include "core/batches.hpp"
#include "matrix/column_block.hpp"
#include "parallel/communicator.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::preprocess {

/// Sums over the samples of all processes, with one row per feature and one column per batch.
struct FeatureMoments {
  Vector<double> sample_counts;  ///< one per batch
  Matrix<double> sums;
  Matrix<double> squared_sums;

  void operator+=(const FeatureMoments& other) {
    sample_counts += other.sample_counts;
    sums += other.sums;
    squared_sums += other.squared_sums;
  }

  Eigen::ArrayXd compute_means(Index batch_index) const {
    return sums.col(batch_index) / sample_counts[batch_index];
  }

  /// Returns the unbiased variances. A variance within the rounding error of the sums is 0.
  Eigen::ArrayXd compute_variances(Index batch_index) const {
    const Eigen::ArrayXd squares = squared_sums.col(batch_index);
    const Eigen::ArrayXd scatter = squares - sums.col(batch_index).array() * compute_means(batch_index);
    return (scatter > 1e-12 * squares).select(scatter / (sample_counts[batch_index] - 1), 0);
  }
};

/// Without `batches`, all samples form one batch. Collective.
template <class T>
FeatureMoments compute_feature_moments(const parallel::Communicator& comm,
                                       const matrix::ColumnBlock<T>& samples,
                                       const SampleBatches& batches = {}) {
  const Index batch_count = std::max<Index>(1, batches.get_batch_count());
  FeatureMoments moments = parallel::run_parallel_reduce(
      samples.get_column_count(), batch_count * samples.get_grain_size(), [&](Range range) {
        const Matrix<double> zeros = Matrix<double>::Zero(samples.feature_count, batch_count);
        FeatureMoments partial_moments{Vector<double>::Zero(batch_count), zeros, zeros};
        for (Index j = range.first; j < range.end(); ++j) {
          const Index batch_index = batches.names.empty() ? 0 : batches.indices[j];
          partial_moments.sample_counts[batch_index] += 1;
          double* sums = partial_moments.sums.col(batch_index).data();
          double* squared_sums = partial_moments.squared_sums.col(batch_index).data();
          samples.for_each_entry(j, [=](Index feature_index, double value) {
            sums[feature_index] += value;
            squared_sums[feature_index] += value * value;
          });
        }
        return partial_moments;
      });
  return {comm.reduce_sum(std::move(moments.sample_counts)), comm.reduce_sum(std::move(moments.sums)),
          comm.reduce_sum(std::move(moments.squared_sums))};
}

}  // namespace ispnmf::preprocess
