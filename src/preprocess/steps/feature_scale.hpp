#pragma once

#include <format>

#include "core/array.hpp"
#include "preprocess/feature_moments.hpp"
#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

/// Divides each feature by its standard deviation or the square root of it, and clips the result. It does not
/// centre, so the data remains sparse and non-negative.
template <class T>
class FeatureScaleStep final : public PreprocessingStep<T> {
 public:
  explicit FeatureScaleStep(const PreprocessingOptions& options)
      : method_(get_attribute<std::string>(options.parameters, "scale")),
        max_value_(get_attribute<double>(options.parameters, "scale-max", HUGE_VAL)) {
    if (method_.empty()) throw OptionError("scale-max", "applies only with --scale");
  }

  void fit_parameters(const parallel::Communicator& comm, const matrix::ColumnBlock<T>& samples) override {
    const Eigen::ArrayXd variances = compute_feature_moments(comm, samples).compute_variances(0);
    factors_ = (variances > 0).select(variances.pow(method_ == "sd" ? -0.5 : -0.25), 1);
  }

  void apply_transform(matrix::ColumnBlock<T>& samples) const override {
    for_each_sample(samples, [&](Index j) {
      T* entry = samples.get_column_values(j).data();
      samples.for_each_entry(j, [&](Index feature_index, T value) {
        *entry++ = static_cast<T>(std::min(value * factors_[feature_index], max_value_));
      });
    });
  }

  void save_parameters(ResultData& result) const override {
    result.arrays[kArrayName] = make_array(factors_);
  }

  void load_parameters(const ResultData& result, const std::vector<Index>& observed_features) override {
    factors_ = load_feature_values(result, kArrayName, observed_features);
  }

 private:
  static constexpr const char* kArrayName = "model/feature_scales";

  std::string method_;
  double max_value_;
  Vector<double> factors_;
};

inline StepEntry make_feature_scale_entry() {
  return {
      .name = "scale",
      .factories = make_step_factories<FeatureScaleStep>(),
      .options = {{.name = "scale",
                   .help = "divide each feature by its standard deviation, or by the square root of that",
                   .keywords = {"sd", "sqrt-sd"}},
                  {"scale-max", OptionType::kReal, "V", {1e-6, HUGE_VAL}, "clip the scaled entries at V"}},
      .accepts_weights = false,
      .accepts_negative_input = true};
}

}  // namespace ispnmf::preprocess
