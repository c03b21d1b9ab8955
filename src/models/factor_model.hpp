#pragma once

#include <vector>

#include "core/observer.hpp"
#include "ispnmf/result.hpp"
#include "optimize/problem.hpp"
#include "optimize/solver.hpp"
#include "preprocess/preprocessed_data.hpp"

namespace ispnmf::models {

/// The inputs and the iterate of a fit. They outlive the model.
template <class T>
struct FitContext {
  const preprocess::PreprocessedData<T>& data;
  const optimize::Problem<T>& problem;
  optimize::Factors<T>& factors;  ///< stored in checkpoints
  Observer& observer;
};

/// The inputs and outputs of the transform of new samples. Checkpoints store the outputs.
template <class T>
struct TransformContext {
  const Factorization<T>& model;
  const preprocess::PreprocessedData<T>& data;
  const std::vector<Index>& observed_features;  ///< the model's feature for each feature of `data`
  Observer& observer;
  Matrix<T> wt;  ///< the columns of W' for the observed features

  Matrix<T> h = {};                    ///< in the units of `data`
  Matrix<T> embedding = {};            ///< has no rows until the transform is complete
  Matrix<std::int32_t> clusters = {};  ///< one row; if it has none, the model's clusterer assigns the samples
  double relative_error = 0;
};

/// The part of a fit that is specific to one model. An implementation has a constructor that takes a
/// FitContext, overrides `run_iteration` to update the factors, and provides
///
///     static void transform_samples(TransformContext<T>& context);
///
/// Every call is collective.
template <class T>
class FactorModel : public optimize::Solver {
 public:
  /// Adjusts the window and the warm-up of `rule`.
  virtual void configure_stopping(optimize::StoppingRule& /*rule*/) const {}

  /// Sets the initial factors. `given_factors` holds the factors of --init FILE, or is empty. It is not
  /// called if a checkpoint has restored the factors.
  virtual void set_initial_factors(const optimize::Factors<T>& /*given_factors*/) {}

  /// Adds the model's arrays to `result`, which already holds W, H and the embedding. `is_finished` is false
  /// for the snapshot in a checkpoint.
  virtual void add_model_arrays(Factorization<T>& /*result*/, bool /*is_finished*/) const {}
};

}  // namespace ispnmf::models
