#pragma once

#include <algorithm>
#include <cmath>

#include "preprocess/preprocessed_data.hpp"
#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

/// Divides `values` by 2^exponent in two steps, because a single factor might not be representable.
template <class T>
void shift_exponent(Eigen::Map<Vector<T>> values, int exponent) {
  values = values * std::ldexp(T{1}, -exponent / 2) * std::ldexp(T{1}, exponent / 2 - exponent);
}

/// The last stage of the pipeline. Drops the all-zero samples, and divides each remaining sample by its norm
/// or by a power of two near the largest entry. The latter prevents overflow and makes a fit bitwise
/// independent of the data's unit. Throws InputError with `all_zero_message` if no entry is nonzero, except
/// for new samples. Collective.
template <class T>
PreprocessedData<T> scale_samples(const parallel::Communicator& comm, matrix::ColumnBlock<T> samples,
                                  std::optional<matrix::ColumnBlock<T>> entry_weights,
                                  const PreprocessingOptions& options, std::string_view all_zero_message) {
  parallel::Partition input_partition = comm.gather_partition(samples.get_column_count());
  std::vector<double> max_magnitudes(samples.get_column_count());
  for_each_sample(samples, [&](Index j) {
    max_magnitudes[j] =
        samples.get_entry_count(j) > 0 ? samples.get_column_values(j).cwiseAbs().maxCoeff() : 0;
  });
  std::vector<Index> retained_indices;
  double max_magnitude = 0;
  for (Index j = 0; j < samples.get_column_count(); ++j) {
    if (max_magnitudes[j] > 0 || options.keeps_empty_samples) retained_indices.push_back(j);
    max_magnitude = std::max(max_magnitude, max_magnitudes[j]);
  }
  max_magnitude = comm.reduce_max(max_magnitude);
  if (max_magnitude == 0 && options.stored_parameters) max_magnitude = 1;
  if (max_magnitude == 0) throw InputError(std::string(all_zero_message));
  samples.retain_columns(retained_indices);
  if (entry_weights) entry_weights->retain_columns(retained_indices);

  const bool uses_unit_norm = options.normalize == Normalize::kL2;
  Vector<double> sample_scales(samples.get_column_count());
  for_each_sample(samples, [&](Index j) {
    const bool should_normalize = uses_unit_norm && max_magnitudes[retained_indices[j]] > 0;
    const int exponent = should_normalize ? std::ilogb(max_magnitudes[retained_indices[j]])
                         : uses_unit_norm ? 0
                                          : std::ilogb(max_magnitude);
    shift_exponent(samples.get_column_values(j), exponent);
    const double norm = should_normalize ? samples.get_column_values(j).template cast<double>().norm() : 1;
    if (should_normalize) samples.get_column_values(j) /= static_cast<T>(norm);
    sample_scales[j] = std::ldexp(norm, exponent);
  });
  PreprocessedData<T> data{matrix::DataMatrix<T>(comm, std::move(samples)),
                           std::move(entry_weights),
                           std::move(input_partition),
                           std::move(retained_indices),
                           std::move(sample_scales),
                           uses_unit_norm ? 1 : std::ldexp(1.0, std::ilogb(max_magnitude))};
  data.empty_feature_count =
      ((options.accepts_negative_data ? count_feature_occurrences(comm, data.x.get_local_block())
                                      : data.x.get_feature_sums())
           .array() == 0)
          .count();
  return data;
}

}  // namespace ispnmf::preprocess
