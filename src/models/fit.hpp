#pragma once

#include <memory>

#include "cluster/clusterers.hpp"
#include "ispnmf/extras.hpp"
#include "models/factor_model.hpp"
#include "models/neighbour_graph.hpp"
#include "preprocess/pipeline.hpp"

namespace ispnmf::models {

/// Runs one fit, from initialization to clustering. The state is registered with the observer for the
/// lifetime of this object; if the observer restores it, the fit resumes. Every call is collective.
template <class T>
class Fit {
 public:
  /// `options` must be resolved. `extras.weights` is not read, because the weights are part of `data`.
  Fit(const preprocess::PreprocessedData<T>& data, const FitOptions& options, const FitExtras<T>& extras,
      Observer& observer);

  void run_fit();

  /// Returns the current result, at any step. Its factors are empty until the first iteration is complete.
  Factorization<T> build_result() const;

 private:
  void load_extras(const FitExtras<T>& extras);

  void run_iterations();

  const preprocess::PreprocessedData<T>& data_;
  FitOptions options_;
  Observer& observer_;
  Matrix<T> given_w_;
  optimize::Factors<T> given_factors_;  // in the units of the preprocessed matrix
  std::vector<std::int32_t> classes_;
  optimize::Problem<T> problem_;
  optimize::StoppingRule stopping_rule_;
  optimize::Factors<T> factors_;
  History history_;
  cluster::Clustering<T> clustering_;  // the clustering of the sorted coordinates, once it is complete
  bool is_finished_ = false;
  CheckpointScope checkpoint_scope_;
  std::unique_ptr<NeighbourGraph<T>> neighbour_graph_;
  std::unique_ptr<FactorModel<T>> model_;
};

}  // namespace ispnmf::models
