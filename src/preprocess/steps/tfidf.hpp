#pragma once

#include <cmath>

#include "core/array.hpp"
#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

inline constexpr const char* kFeatureWeightsName = "model/feature_weights";

/// Replaces each count by (1 + log count) log(n / document frequency). For a count of at most 1, where the
/// first factor could be negative, that factor is the count itself.
template <class T>
class TfidfStep final : public PreprocessingStep<T> {
 public:
  void fit_parameters(const parallel::Communicator& comm, const matrix::ColumnBlock<T>& samples) override {
    const auto sample_count = static_cast<double>(comm.reduce_sum(samples.get_column_count()));
    feature_weights_ = count_feature_occurrences(comm, samples).unaryExpr([sample_count](double count) {
      return count > 0 ? std::log(sample_count / count) : 0.0;
    });
  }

  void apply_transform(matrix::ColumnBlock<T>& samples) const override {
    for_each_sample(samples, [&](Index j) {
      T* entry = samples.get_column_values(j).data();
      samples.for_each_entry(j, [&](Index feature_index, T count) {
        *entry++ =
            static_cast<T>((count > 1 ? 1 + std::log(count) : count) * feature_weights_[feature_index]);
      });
    });
  }

  void save_parameters(ResultData& result) const override {
    result.arrays[kFeatureWeightsName] = make_array(feature_weights_);
  }

  void load_parameters(const ResultData& result, const std::vector<Index>& observed_features) override {
    feature_weights_ = load_feature_values(result, kFeatureWeightsName, observed_features);
  }

 private:
  Vector<double> feature_weights_;
};

inline StepEntry make_tfidf_entry() {
  return {.name = "tfidf",
          .factories = make_step_factories<TfidfStep>(),
          .selector = Preprocess::kTfidf,
          .all_zero_message =
              "tf-idf leaves only zeros, because every nonzero feature occurs in every sample; use "
              "--preprocess log1p or none"};
}

}  // namespace ispnmf::preprocess
