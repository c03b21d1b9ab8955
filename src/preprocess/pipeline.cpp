#include "preprocess/pipeline.hpp"

#include <format>

#include "core/grouping.hpp"
#include "matrix/validation.hpp"
#include "preprocess/scaling.hpp"
#include "preprocess/step_table.hpp"
#include "preprocess/steps/alignment.hpp"
#include "preprocess/weights.hpp"

namespace ispnmf::preprocess {
namespace {

auto filter_enabled_steps(const PreprocessingOptions& options) {
  return std::views::filter([&options](const StepEntry& entry) { return is_step_enabled(entry, options); });
}

/// Returns `weights`, which has one value per stored entry of `samples`, in the order of the aligned samples.
template <class T>
std::vector<T> align_weights(const matrix::ColumnBlock<T>& samples, const PreprocessingOptions& options,
                             const std::vector<T>& weights) {
  matrix::ColumnBlock<T> block = samples;
  std::ranges::copy(weights, block.values.begin());
  AlignmentStep<T>(options).apply_transform(block);
  if (block.is_sparse != samples.is_sparse)
    throw InputError("a dense input with weights must have all of the features of a tf-idf model");
  return {std::from_range, block.values};
}

}  // namespace

template <class T>
PreprocessedData<T> preprocess_samples(const parallel::Communicator& comm, matrix::ColumnBlock<T> samples,
                                       const PreprocessingOptions& options, std::vector<T> weights,
                                       std::string* aligned_fingerprint) {
  const Index input_feature_count = samples.feature_count;
  parallel::Partition input_partition = comm.gather_partition(samples.get_column_count());
  Selection selection{make_indices(samples.get_column_count()), options.batches,
                      options.alignment.observed_features.empty() ? make_indices(input_feature_count)
                                                                  : options.alignment.observed_features};
  ResultData step_parameters;
  std::string_view all_zero_message = "every entry with a positive weight is zero after preprocessing";
  const auto apply_steps = [&](std::span<const StepEntry> entries) {
    for (const StepEntry& entry : entries | filter_enabled_steps(options)) {
      if (!entry.accepts_weights && (options.is_weighted || options.has_nan)) {
        throw InputError(format_active_options(entry.options, options.parameters) +
                         " does not work with --weights, --uncertainties or --missing");
      }
      const auto step = std::get<StepFactory<T>>(entry.factories)(options);
      if (options.stored_parameters) {
        step->load_parameters(*options.stored_parameters, selection.observed_features);
      } else {
        step->fit_parameters(comm, samples);
      }
      step->apply_selection(comm, samples, selection);
      step->apply_transform(samples);
      if (!options.stored_parameters) step->save_parameters(step_parameters);
      if (!entry.all_zero_message.empty()) all_zero_message = entry.all_zero_message;
    }
  };

  if (options.is_weighted && needs_alignment(options)) weights = align_weights(samples, options, weights);
  // The alignment changes the sparsity pattern, which the weights share, so they are built after it.
  const std::span<const StepEntry> table = get_step_table();
  const auto alignment_end = std::next(std::ranges::find(table, kAlignmentStepName, &StepEntry::name));
  apply_steps({table.begin(), alignment_end});
  if (aligned_fingerprint != nullptr && needs_alignment(options))
    *aligned_fingerprint = matrix::validate_matrix(comm, samples).format_fingerprint();
  std::optional<matrix::ColumnBlock<T>> entry_weights =
      combine_weights_with_mask(comm, samples, options, weights, step_parameters);
  weights = std::vector<T>();
  apply_steps({alignment_end, table.end()});

  PreprocessedData<T> data =
      scale_samples(comm, std::move(samples), std::move(entry_weights), options, all_zero_message);
  if (!selection.input_features.empty() && !options.stored_parameters) {
    step_parameters.arrays[kFeatureIndicesName] = make_array(selection.input_features);
    step_parameters.attributes["model"][kInputFeatureCountName] = input_feature_count;
  }
  data.step_parameters = std::move(step_parameters);
  data.filtered_sample_count = input_partition.get_total_count() - data.input_partition.get_total_count();
  data.input_partition = std::move(input_partition);
  if (!selection.batches.names.empty())
    data.batches = {selection.batches.names,
                    select_elements(selection.batches.indices, data.retained_indices)};
  data.retained_indices = select_elements(selection.sample_indices, data.retained_indices);
  data.selection = std::move(selection);
  return data;
}

Index bound_feature_count(const PreprocessingOptions& options, Index input_feature_count) {
  Index feature_count = input_feature_count;
  for (const StepEntry& entry : get_step_table() | filter_enabled_steps(options)) {
    if (entry.bound_feature_count != nullptr)
      feature_count = entry.bound_feature_count(options, feature_count);
  }
  return feature_count;
}

Index bound_sample_count(const PreprocessingOptions& options, Index sample_count, Index entry_count) {
  const auto min_entry_count = get_attribute<Index>(options.parameters, "min-genes");
  return min_entry_count > 0 ? std::min(sample_count, entry_count / min_entry_count) : sample_count;
}

bool accepts_negative_input(const PreprocessingOptions& options) {
  bool accepts_negative = options.accepts_negative_data;
  for (const StepEntry& entry : get_step_table() | std::views::reverse | filter_enabled_steps(options)) {
    if (entry.output_sign == OutputSign::kAny && !accepts_negative) {
      throw InputError(
          std::format("the preprocessing step {} produces negative entries, but a later step or the "
                      "model requires non-negative entries",
                      entry.name));
    }
    accepts_negative =
        entry.accepts_negative_input && (accepts_negative || entry.output_sign == OutputSign::kNonNegative);
  }
  return accepts_negative;
}

void validate_stored_parameters(const PreprocessingOptions& options) {
  for (const StepEntry& entry : get_step_table() | filter_enabled_steps(options))
    std::get<StepFactory<double>>(entry.factories)(options)->load_parameters(
        options.stored_parameters.value(), {});
}

template PreprocessedData<float> preprocess_samples(const parallel::Communicator&, matrix::ColumnBlock<float>,
                                                    const PreprocessingOptions&, std::vector<float>,
                                                    std::string*);
template PreprocessedData<double> preprocess_samples(const parallel::Communicator&,
                                                     matrix::ColumnBlock<double>, const PreprocessingOptions&,
                                                     std::vector<double>, std::string*);

}  // namespace ispnmf::preprocess
