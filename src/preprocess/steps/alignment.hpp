#pragma once

#include <algorithm>
#include <ranges>

#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

inline constexpr std::string_view kAlignmentStepName = "alignment";

/// Reorders and drops the features of new samples to match a fitted model. Dense samples remain dense if they
/// provide every aligned feature.
template <class T>
class AlignmentStep final : public PreprocessingStep<T> {
 public:
  explicit AlignmentStep(const PreprocessingOptions& options)
      : target_indices_(options.alignment.target_indices),
        feature_count_(std::ssize(options.alignment.observed_features)) {}

  void apply_transform(matrix::ColumnBlock<T>& samples) const override {
    const Index matched_count = std::ssize(target_indices_) - std::ranges::count(target_indices_, -1);
    matrix::ColumnBlock<T> aligned_samples;
    if (!samples.is_sparse && matched_count == feature_count_) {
      aligned_samples = matrix::ColumnBlock<T>::make_dense_block(feature_count_, samples.get_column_count());
      for (Index j = 0; j < samples.get_column_count(); ++j) {
        samples.for_each_entry(j, [&](Index feature_index, T value) {
          if (target_indices_[feature_index] >= 0)
            aligned_samples.values[j * feature_count_ + target_indices_[feature_index]] = value;
        });
      }
    } else {
      aligned_samples.clear_columns(feature_count_, true);
      for (Index j = 0; j < samples.get_column_count(); ++j) {
        samples.for_each_entry(j, [&](Index feature_index, T value) {
          if (target_indices_[feature_index] < 0 || (value == 0 && !samples.is_sparse)) return;
          aligned_samples.feature_indices.push_back(
              static_cast<std::int32_t>(target_indices_[feature_index]));
          aligned_samples.values.push_back(value);
        });
        aligned_samples.column_offsets.push_back(std::ssize(aligned_samples.values));
      }
      aligned_samples.sort_and_merge_entries();
    }
    samples = std::move(aligned_samples);
  }

 private:
  const std::vector<Index>& target_indices_;
  Index feature_count_;
};

/// Returns true if `options.alignment` is not the identity.
inline bool needs_alignment(const PreprocessingOptions& options) {
  const auto& [target_indices, observed_features] = options.alignment;
  return !target_indices.empty() &&
         !std::ranges::equal(target_indices, std::views::iota(Index{0}, std::ssize(observed_features)));
}

inline StepEntry make_alignment_entry() {
  return {.name = kAlignmentStepName,
          .factories = make_step_factories<AlignmentStep>(),
          .is_enabled = needs_alignment,
          .accepts_negative_input = true,
          .bound_feature_count = [](const PreprocessingOptions& options, Index) {
            return std::ssize(options.alignment.observed_features);
          }};
}

}  // namespace ispnmf::preprocess
