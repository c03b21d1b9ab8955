#pragma once

#include <format>

#include "core/array.hpp"
#include "ispnmf/format.hpp"
#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

/// The base of the steps that remove features. The fit selects them, and new samples repeat the selection.
template <class T>
class FeatureSelectionStep : public PreprocessingStep<T> {
 public:
  void apply_selection(const parallel::Communicator& comm, matrix::ColumnBlock<T>& samples,
                       Selection& selection) final {
    const Index feature_count = samples.feature_count;
    if (selected_features_.empty()) selected_features_ = select_features(comm, samples, selection.batches);
    selection.retain_features(samples, selected_features_);
    if (samples.feature_count == 0)
      throw InputError(std::format("{} leaves none of the {} features", label_, format_count(feature_count)));
    selection.messages.push_back(std::format("{} kept {} of {} features", label_,
                                             format_count(samples.feature_count),
                                             format_count(feature_count)));
  }

  void save_parameters(ResultData& result) const final {
    result.arrays[array_name_] = make_array(selected_features_);
  }

  void load_parameters(const ResultData& result, const std::vector<Index>& /*observed_features*/) final {
    if (!load_array(result, array_name_, selected_features_))
      throw InputError(std::format("/{} is missing", array_name_));
  }

 protected:
  /// `label` names the step in messages, and `array_name` is the path of its selection in a result.
  FeatureSelectionStep(std::string label, std::string array_name)
      : label_(std::move(label)), array_name_(std::move(array_name)) {}

  /// Returns the ascending indices of the features to retain. Collective.
  virtual std::vector<Index> select_features(const parallel::Communicator& comm,
                                             const matrix::ColumnBlock<T>& samples,
                                             const SampleBatches& batches) const = 0;

 private:
  std::string label_;
  std::string array_name_;
  std::vector<Index> selected_features_;
};

}  // namespace ispnmf::preprocess
