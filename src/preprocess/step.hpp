#pragma once

#include <format>
#include <memory>
#include <string_view>
#include <tuple>

#include "core/array.hpp"
#include "ispnmf/format.hpp"
#include "ispnmf/option_spec.hpp"
#include "matrix/column_block.hpp"
#include "parallel/communicator.hpp"
#include "parallel/threads.hpp"
#include "preprocess/preprocessing_options.hpp"
#include "preprocess/selection.hpp"

namespace ispnmf::preprocess {

/// A transformation of the samples. A fit calls `fit_parameters`, `apply_selection`, `apply_transform` and
/// `save_parameters`; the transform of new samples calls `load_parameters` and the two in the middle.
template <class T>
class PreprocessingStep {
 public:
  virtual ~PreprocessingStep() = default;

  /// Estimates the parameters from the samples of all processes. Collective.
  virtual void fit_parameters(const parallel::Communicator& /*comm*/,
                              const matrix::ColumnBlock<T>& /*samples*/) {}

  /// Removes samples, features or batches through `selection`. Collective.
  virtual void apply_selection(const parallel::Communicator& /*comm*/, matrix::ColumnBlock<T>& /*samples*/,
                               Selection& /*selection*/) {}

  /// Transforms the local samples in place, without communication. A step after the feature alignment must
  /// preserve the sparsity pattern of weighted samples.
  virtual void apply_transform(matrix::ColumnBlock<T>& /*samples*/) const {}

  /// Adds the parameters to `result` as replicated arrays whose names start with "model/".
  virtual void save_parameters(ResultData& /*result*/) const {}

  /// Restores what `save_parameters` added, for samples that have only the fit's `observed_features`. Throws
  /// InputError if an array is missing.
  virtual void load_parameters(const ResultData& /*result*/,
                               const std::vector<Index>& /*observed_features*/) {}
};

template <class T>
using StepFactory = std::unique_ptr<PreprocessingStep<T>> (*)(const PreprocessingOptions& options);
using StepFactories = std::tuple<StepFactory<float>, StepFactory<double>>;

/// Returns the factories of Step<float> and Step<double>. The constructor takes the options, or no arguments.
template <template <class> class Step>
StepFactories make_step_factories() {
  const auto make_factory = []<class T>(T) -> StepFactory<T> {
    return [](const PreprocessingOptions& options) -> std::unique_ptr<PreprocessingStep<T>> {
      if constexpr (std::is_constructible_v<Step<T>, const PreprocessingOptions&>) {
        return std::make_unique<Step<T>>(options);
      } else {
        return std::make_unique<Step<T>>();
      }
    };
  };
  return {make_factory(float{}), make_factory(double{})};
}

/// The sign of a step's output entries.
enum class OutputSign { kSameAsInput, kNonNegative, kAny };

/// A row of the step table. The step is enabled by `selector`, by any of its `options`, or by `is_enabled`.
struct StepEntry {
  std::string_view name;
  StepFactories factories;
  std::optional<Preprocess> selector = {};  ///< makes `name` a value of --preprocess
  std::vector<OptionSpec> options = {};     ///< their values are in the `parameters` of the options
  bool (*is_enabled)(const PreprocessingOptions& options) = nullptr;

  bool accepts_weights = true;  ///< also covers missing entries
  bool accepts_negative_input = false;
  OutputSign output_sign = OutputSign::kSameAsInput;

  /// Returns an upper bound on the output feature count. Null if the step preserves the feature count.
  Index (*bound_feature_count)(const PreprocessingOptions& options, Index input_feature_count) = nullptr;

  std::string_view all_zero_message = {};  ///< the error message if the step leaves only zeros
};

/// Returns those of `specs` that `parameters` has, as in "--min-genes 200 --max-mito 5".
inline std::string format_active_options(const std::vector<OptionSpec>& specs, const Attributes& parameters) {
  std::vector<std::string> options;
  for (const OptionSpec& spec : specs) {
    if (parameters.contains(spec.name))
      options.push_back(std::format("--{} {}", spec.name, format_value(parameters.at(spec.name))));
  }
  return join_values(options, " ");
}

/// Returns the elements at `observed_features` of the array `name`. Throws InputError if it lacks them.
inline Vector<double> load_feature_values(const ResultData& result, const std::string& name,
                                          const std::vector<Index>& observed_features) {
  Vector<double> values;
  if (!load_array(result, name, values)) throw InputError(std::format("/{} is missing", name));
  if (!observed_features.empty() && observed_features.back() >= values.size())
    throw InputError(std::format("/{} has only {} elements", name, values.size()));
  return values(observed_features);
}

/// Calls `visitor` with the index of each local sample, concurrently.
template <class T, class Visitor>
void for_each_sample(const matrix::ColumnBlock<T>& samples, const Visitor& visitor) {
  parallel::run_parallel_for(samples.get_column_count(), samples.get_grain_size(), [&](Range range) {
    for (Index j = range.first; j < range.end(); ++j) visitor(j);
  });
}

/// Returns, for each feature, the number of samples in which it is nonzero. Collective.
template <class T>
Vector<double> count_feature_occurrences(const parallel::Communicator& comm,
                                         const matrix::ColumnBlock<T>& samples) {
  return comm.reduce_sum(
      parallel::run_parallel_reduce(samples.get_column_count(), samples.get_grain_size(), [&](Range range) {
        Vector<double> counts = Vector<double>::Zero(samples.feature_count);
        for (Index j = range.first; j < range.end(); ++j) {
          samples.for_each_entry(
              j, [&](Index feature_index, T value) { counts[feature_index] += value != 0 ? 1 : 0; });
        }
        return counts;
      }));
}

}  // namespace ispnmf::preprocess
