#pragma once

#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

/// Replaces each entry x by log(1 + x).
template <class T>
class Log1pStep final : public PreprocessingStep<T> {
 public:
  void apply_transform(matrix::ColumnBlock<T>& samples) const override {
    for_each_sample(samples, [&](Index j) {
      samples.get_column_values(j) = samples.get_column_values(j).array().log1p();
    });
  }
};

inline StepEntry make_log1p_entry() {
  return {.name = "log1p", .factories = make_step_factories<Log1pStep>(), .selector = Preprocess::kLog1p};
}

}  // namespace ispnmf::preprocess
