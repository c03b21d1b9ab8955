#pragma once

#include <optional>
#include <vector>

#include "ispnmf/result_data.hpp"
#include "matrix/data_matrix.hpp"
#include "preprocess/selection.hpp"

namespace ispnmf::preprocess {

/// Holds the matrix that a model fits, and the mapping back to the samples and units of the input.
template <class T>
struct PreprocessedData {
  /// The preprocessed and scaled samples, without the filtered and the all-zero samples. An entry that is
  /// missing or has weight 0 is 0.
  matrix::DataMatrix<T> x;

  /// The weight of each stored entry, which is 0 for a missing entry. Only the values and the column offsets
  /// are set.
  std::optional<matrix::ColumnBlock<T>> weights;

  parallel::Partition input_partition;  ///< the partition before any sample was dropped
  std::vector<Index> retained_indices;  ///< each local column's index among the local input samples
  Vector<double> sample_scales;         ///< the divisor that was applied to each local column
  double data_unit = 1;                 ///< the power of two in those divisors; 1 with normalization
  Index empty_feature_count = 0;
  ResultData step_parameters = {};  ///< the parameters that the steps fitted
  Selection selection = {};         ///< what the steps retained; it includes the all-zero samples
  Index filtered_sample_count = 0;
  SampleBatches batches = {};  ///< of the columns of `x`

  Index count_local_inputs() const { return input_partition.get_block(x.get_comm().get_rank()).count; }
  Index count_unfiltered_samples() const { return input_partition.get_total_count() - filtered_sample_count; }
  Index count_empty_samples() const { return count_unfiltered_samples() - x.get_sample_count(); }

  /// Expands `values`, which has one cluster or class per local column, to all local input samples. Filtered
  /// and all-zero samples get -1.
  std::vector<std::int32_t> expand_to_input_samples(const std::vector<std::int32_t>& values) const {
    std::vector<std::int32_t> expanded_values(count_local_inputs(), -1);
    for (std::size_t j = 0; j < retained_indices.size(); ++j)
      expanded_values[retained_indices[j]] = values[j];
    return expanded_values;
  }
};

}  // namespace ispnmf::preprocess
