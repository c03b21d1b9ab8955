#pragma once

#include "core/grouping.hpp"
#include "preprocess/feature_moments.hpp"
#include "preprocess/feature_selection_step.hpp"

namespace ispnmf::preprocess {

inline std::vector<OptionSpec> declare_gene_filter_options() {
  return {{"min-cells",
           OptionType::kInteger,
           "N",
           {},
           "drop the features that are nonzero in fewer than N samples"},
          {"min-gene-counts", OptionType::kReal, "N", {}, "drop the features whose total is below N"}};
}

/// Removes the features that occur in too few samples, or whose total is too low.
template <class T>
class GeneFilterStep final : public FeatureSelectionStep<T> {
 public:
  explicit GeneFilterStep(const PreprocessingOptions& options)
      : FeatureSelectionStep<T>(format_active_options(declare_gene_filter_options(), options.parameters),
                                "model/gene_filter"),
        min_sample_count_(static_cast<double>(get_attribute<Index>(options.parameters, "min-cells", 0))),
        min_total_(get_attribute<double>(options.parameters, "min-gene-counts", 0)) {}

 private:
  std::vector<Index> select_features(const parallel::Communicator& comm,
                                     const matrix::ColumnBlock<T>& samples,
                                     const SampleBatches& /*batches*/) const override {
    std::vector<Index> indices = make_indices(samples.feature_count);
    const Vector<double> sample_counts = count_feature_occurrences(comm, samples);
    std::erase_if(indices, [&](Index i) { return sample_counts[i] < min_sample_count_; });
    if (min_total_ > 0) {
      const Matrix<double> totals = compute_feature_moments(comm, samples).sums;
      std::erase_if(indices, [&](Index i) { return totals(i) < min_total_; });
    }
    return indices;
  }

  double min_sample_count_;
  double min_total_;
};

inline StepEntry make_gene_filter_entry() {
  return {.name = "gene filter",
          .factories = make_step_factories<GeneFilterStep>(),
          .options = declare_gene_filter_options(),
          .accepts_weights = false};
}

}  // namespace ispnmf::preprocess
