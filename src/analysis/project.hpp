#pragma once

#include "core/observer.hpp"
#include "ispnmf/transform.hpp"
#include "matrix/validation.hpp"
#include "models/resolve.hpp"
#include "models/step_parameters.hpp"
#include "preprocess/pipeline.hpp"

namespace ispnmf::analysis {

/// Returns the constraints on the entries of new samples, for a model with `options`.
matrix::InputConstraints get_input_constraints(const FitOptions& options);

/// Returns the options that repeat the model's preprocessing steps on new samples, with `alignment` as one of
/// the steps. They borrow the memory of `model`.
template <class T>
preprocess::PreprocessingOptions make_preprocessing_options(const Factorization<T>& model,
                                                            const preprocess::FeatureAlignment& alignment,
                                                            bool is_weighted) {
  preprocess::PreprocessingOptions options = models::make_preprocessing_options(model.options, is_weighted);
  options.stored_parameters = models::view_step_parameters(model);
  options.alignment = alignment;
  return options;
}

/// Computes the result of `ispnmf::transform` for preprocessed samples. The loss excludes the model's
/// features that are not in `observed_features`. Collective and resumable; the checkpoint scope stays open
/// while `postprocess_projection` runs.
template <class T>
Projection<T> project_samples(const Factorization<T>& model, const preprocess::PreprocessedData<T>& data,
                              const std::vector<Index>& observed_features, Observer& observer,
                              const std::function<void(const Projection<T>&)>& postprocess_projection = {});

}  // namespace ispnmf::analysis
