#pragma once

#include <cmath>
#include <format>

#include "preprocess/feature_moments.hpp"
#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

/// Returns true if the feature means differ between the batches by more than under a random assignment. Each
/// feature has a one-way analysis of variance. The batches differ if one feature is significant, at about
/// 5e-9, or if the mean ratio of the variances is well above its expected value of 1.
inline bool has_batch_effect(const FeatureMoments& moments) {
  constexpr double kMaxNormalScore = 5.75;
  constexpr double kMaxMeanRatio = 1.3;
  const FeatureMoments pooled_moments{Vector<double>::Constant(1, moments.sample_counts.sum()),
                                      moments.sums.rowwise().sum(), moments.squared_sums.rowwise().sum()};
  const Eigen::ArrayXd means = pooled_moments.compute_means(0);
  const Eigen::ArrayXd variances = pooled_moments.compute_variances(0);
  Eigen::ArrayXd scatter = Eigen::ArrayXd::Zero(means.size());
  for (Index b = 0; b < moments.sample_counts.size(); ++b)
    scatter += moments.sample_counts[b] * (moments.compute_means(b) - means).square();
  const auto degrees_of_freedom = static_cast<double>(moments.sample_counts.size() - 1);
  const Eigen::ArrayXd ratios = (variances > 0).select(scatter / (degrees_of_freedom * variances), 0);
  // The Wilson-Hilferty approximation of the chi-squared distribution.
  const double root_variance = 2 / (9 * degrees_of_freedom);
  return std::cbrt(ratios.maxCoeff()) > 1 - root_variance + kMaxNormalScore * std::sqrt(root_variance) ||
         ratios.sum() > kMaxMeanRatio * static_cast<double>((variances > 0).count());
}

/// Validates the batches of a fit, and discards them if there is nothing to align.
template <class T>
class BatchCheckStep final : public PreprocessingStep<T> {
 public:
  explicit BatchCheckStep(const PreprocessingOptions& options) : options_(options) {}

  void apply_selection(const parallel::Communicator& comm, matrix::ColumnBlock<T>& samples,
                       Selection& selection) override {
    SampleBatches& batches = selection.batches;
    const auto mode = get_attribute<std::string>(options_.parameters, "align-batches");
    if (mode == "no") batches = {};
    if (batches.names.empty() || options_.stored_parameters) return;

    const FeatureMoments moments = compute_feature_moments(comm, samples, batches);
    for (Index b = 0; b < batches.get_batch_count(); ++b) {
      if (moments.sample_counts[b] >= 2) continue;
      throw InputError(std::format(
          "the batch '{}' has {} sample{}, but a batch needs at least 2; remove it, merge it into another "
          "batch, or pass --align-batches no",
          batches.names[b], moments.sample_counts[b] == 0 ? "no" : "only one",
          options_.parameters.contains("min-genes") || options_.parameters.contains("min-counts")
              ? " after the filters"
              : ""));
    }
    if (batches.get_batch_count() > 1 && (mode == "yes" || has_batch_effect(moments))) {
      selection.messages.push_back(std::format("{} batches of {} to {} samples", batches.get_batch_count(),
                                               moments.sample_counts.minCoeff(),
                                               moments.sample_counts.maxCoeff()));
      return;
    }
    selection.messages.push_back(
        batches.get_batch_count() == 1
            ? "all samples are in one batch"
            : std::format("the {} batches differ no more than random subsets, so they are fitted as one",
                          batches.get_batch_count()));
    batches = {};
  }

 private:
  const PreprocessingOptions& options_;
};

inline StepEntry make_batch_check_entry() {
  return {.name = "batch check",
          .factories = make_step_factories<BatchCheckStep>(),
          .options = {{.name = "align-batches",
                       .help = "the batches of --batch-key or of several inputs (auto: those that differ, "
                               "and that share their structure with the others)",
                       .keywords = {"auto", "yes", "no"}}},
          .is_enabled = [](const PreprocessingOptions& options) { return !options.batches.names.empty(); },
          .accepts_negative_input = true};
}

}  // namespace ispnmf::preprocess
