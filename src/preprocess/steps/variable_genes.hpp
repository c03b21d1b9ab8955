#pragma once

#include <cmath>

#include "core/grouping.hpp"
#include "preprocess/feature_moments.hpp"
#include "preprocess/feature_selection_step.hpp"

namespace ispnmf::preprocess {

/// Returns the logarithm of each feature's dispersion (variance over mean), standardized within 20 bins of
/// equal width in log(1 + mean), as in Satija et al. (2015). It is NaN for a constant feature. With
/// `skips_absent_features`, a feature of mean 0 does not affect the bins.
inline Eigen::ArrayXd compute_normalized_dispersions(const Eigen::ArrayXd& means,
                                                     const Eigen::ArrayXd& variances,
                                                     bool skips_absent_features) {
  constexpr Index kBinCount = 20;
  const Eigen::ArrayXd log_means = means.log1p();
  const double min_log_mean =
      skips_absent_features ? (means > 0).select(log_means, HUGE_VAL).minCoeff() : log_means.minCoeff();
  const double bin_width = std::max((log_means.maxCoeff() - min_log_mean) / kBinCount, 1e-300);
  std::vector<std::vector<Index>> bins(kBinCount);
  for (Index i = 0; i < means.size(); ++i) {
    if (variances[i] == 0) continue;
    const double bin_index = std::ceil((log_means[i] - min_log_mean) / bin_width) - 1;
    bins[std::clamp<Index>(std::lround(bin_index), 0, kBinCount - 1)].push_back(i);
  }
  Eigen::ArrayXd scores = Eigen::ArrayXd::Constant(means.size(), NAN);
  for (const std::vector<Index>& bin : bins) {
    if (bin.size() == 1) scores[bin[0]] = 1;
    if (bin.size() <= 1) continue;
    Eigen::ArrayXd deviations = (variances(bin) / means(bin)).log();
    deviations -= deviations.mean();
    scores(bin) = deviations / std::sqrt(deviations.square().sum() / static_cast<double>(bin.size() - 1));
  }
  return scores;
}

/// Selects the features of the highest normalized dispersion. With batches, it ranks them by the number of
/// batches that select them, and then by their mean normalized dispersion.
template <class T>
class VariableGenesStep final : public FeatureSelectionStep<T> {
 public:
  explicit VariableGenesStep(const PreprocessingOptions& options)
      : FeatureSelectionStep<T>("--variable-genes", "model/variable_genes"),
        gene_count_(get_attribute<Index>(options.parameters, "variable-genes")) {}

 private:
  /// Returns the indices of the `gene_count_` highest `scores` that are not NaN, and of their ties.
  std::vector<Index> find_highest_scores(const Eigen::ArrayXd& scores) const {
    std::vector<Index> indices = sort_indices_descending(scores.isNaN().select(-HUGE_VAL, scores).eval());
    const double cutoff = scores[indices[std::min(gene_count_, scores.size()) - 1]];
    std::erase_if(indices, [&](Index i) { return std::isnan(scores[i]) || scores[i] < cutoff; });
    return indices;
  }

  std::vector<Index> select_from_moments(const FeatureMoments& moments) const {
    const Index batch_count = moments.sample_counts.size();
    Eigen::ArrayXd selection_counts = Eigen::ArrayXd::Zero(moments.sums.rows());
    Eigen::ArrayXd score_sums = selection_counts;
    Eigen::ArrayXd score_counts = selection_counts;
    for (Index b = 0; b < batch_count; ++b) {
      const Eigen::ArrayXd means = moments.compute_means(b);
      const Eigen::ArrayXd scores =
          compute_normalized_dispersions(means, moments.compute_variances(b), batch_count > 1);
      if (batch_count == 1) return find_highest_scores(scores);
      selection_counts(find_highest_scores(scores)) += 1;
      score_sums += scores.isNaN().select(0, scores);
      score_counts += (means == 0 || !scores.isNaN()).template cast<double>();  // an absent feature scores 0
    }
    const Eigen::ArrayXd mean_scores = (score_counts > 0).select(score_sums / score_counts, -HUGE_VAL);
    std::vector<Index> indices = sort_indices_descending(mean_scores);
    std::ranges::stable_sort(indices, std::greater(), [&](Index i) { return selection_counts[i]; });
    indices.resize(std::min(gene_count_, std::ssize(indices)));
    return indices;
  }

  std::vector<Index> select_features(const parallel::Communicator& comm,
                                     const matrix::ColumnBlock<T>& samples,
                                     const SampleBatches& batches) const override {
    const FeatureMoments moments = compute_feature_moments(comm, samples, batches);
    // Process 0 selects for all, because another CPU could round the logarithms differently.
    std::vector<Index> indices;
    if (comm.is_root()) indices = select_from_moments(moments);
    comm.broadcast_value(indices);
    std::ranges::sort(indices);
    return indices;
  }

  Index gene_count_;
};

inline StepEntry make_variable_genes_entry() {
  return {.name = "variable genes",
          .factories = make_step_factories<VariableGenesStep>(),
          .options = {{"variable-genes",
                       OptionType::kInteger,
                       "N",
                       {1, INT32_MAX},
                       "keep the N features of the highest dispersion for their mean"}},
          .accepts_weights = false,
          .bound_feature_count = [](const PreprocessingOptions& options, Index feature_count) {
            return std::min(feature_count, get_attribute<Index>(options.parameters, "variable-genes"));
          }};
}

}  // namespace ispnmf::preprocess
