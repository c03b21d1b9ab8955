#pragma once

#include "core/array.hpp"
#include "ispnmf/result.hpp"
#include "preprocess/steps/tfidf.hpp"

namespace ispnmf::models {

/// Stores the parameters of the preprocessing steps in `model`: the tf-idf weights in their field, and all
/// others in `model_data`.
template <class T>
void store_step_parameters(ResultData step_parameters, Factorization<T>& model) {
  load_array(step_parameters, preprocess::kFeatureWeightsName, model.feature_weights);
  step_parameters.arrays.erase(preprocess::kFeatureWeightsName);
  model.model_data = std::move(step_parameters);
}

/// Returns the data from which the steps load their parameters. It borrows the memory of `model`.
template <class T>
ResultData view_step_parameters(const Factorization<T>& model) {
  ResultData step_parameters = model.model_data;
  if (model.feature_weights.size() > 0)
    step_parameters.arrays[preprocess::kFeatureWeightsName] = view_array(model.feature_weights);
  return step_parameters;
}

}  // namespace ispnmf::models
