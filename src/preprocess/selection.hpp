#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/batches.hpp"
#include "matrix/column_block.hpp"

namespace ispnmf::preprocess {

/// The per-sample array of a result that is 1 for a sample that a filter removed.
inline constexpr const char* kFilteredSamplesName = "model/filtered";

/// If a step selects features: the input index of each row of W, the list of all input features, and the
/// attribute of /model with their count.
inline constexpr const char* kFeatureIndicesName = "model/feature_indices";
inline constexpr const char* kInputFeatureNamesName = "model/input_feature_names";
inline constexpr const char* kInputFeatureCountName = "input_features";

/// Returns the elements of `values` at `indices`.
template <class V>
std::vector<V> select_elements(const std::vector<V>& values, const std::vector<Index>& indices) {
  return {std::from_range, indices | std::views::transform([&](Index index) { return values[index]; })};
}

/// The samples, features and batches that the preprocessing steps have retained so far.
struct Selection {
  std::vector<Index> sample_indices;  ///< for each local sample, its index among the local input samples
  SampleBatches batches;

  /// For each feature, its index among the features that the fit had at the same step. It differs from the
  /// identity only for new samples that lack some of those.
  std::vector<Index> observed_features;
  std::vector<Index> input_features = {};  ///< for each feature, its input index; empty until a step selects

  std::vector<std::string> messages = {};  ///< for the log

  /// Removes all samples except those at the ascending `indices`.
  template <class T>
  void retain_samples(matrix::ColumnBlock<T>& samples, const std::vector<Index>& indices) {
    samples.retain_columns(indices);
    sample_indices = select_elements(sample_indices, indices);
    if (!batches.names.empty()) batches.indices = select_elements(batches.indices, indices);
  }

  /// Removes all features except the ascending `fitted_features`, which are numbered as in the fit.
  template <class T>
  void retain_features(matrix::ColumnBlock<T>& samples, const std::vector<Index>& fitted_features) {
    if (input_features.empty()) input_features = observed_features;
    std::vector<Index> indices;
    std::vector<Index> new_observed_features;
    for (Index i = 0; i < samples.feature_count; ++i) {
      const auto match = std::ranges::lower_bound(fitted_features, observed_features[i]);
      if (match == fitted_features.end() || *match != observed_features[i]) continue;
      indices.push_back(i);
      new_observed_features.push_back(match - fitted_features.begin());
    }
    samples.retain_features(indices);
    input_features = select_elements(input_features, indices);
    observed_features = std::move(new_observed_features);
  }
};

}  // namespace ispnmf::preprocess
