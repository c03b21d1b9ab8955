#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <optional>
#include <vector>

#include "ispnmf/options.hpp"
#include "ispnmf/result_data.hpp"

namespace ispnmf {

enum class StopReason { kConverged, kMaxIter };

/// Holds one value per iteration, excluding the initialization and including the warm-up.
struct History {
  std::vector<double> objective;
  std::vector<double> relative_error;
  std::vector<double> seconds;  ///< the cumulative iteration time
  std::vector<double> kl;       ///< KL(P || Q), for the structure-preserving model
  std::vector<double> step;     ///< the step size on H, for the solvers that have one
};

/// The part of a result that excludes the factors. It is the same on every process, except for the times.
struct FitSummary {
  FitOptions options;                     ///< with every default and `auto` resolved
  std::optional<StopReason> stop_reason;  ///< empty only while the fit is running
  History history;
  double neighbour_recall = 1;  ///< estimated on a subsample if the search is approximate
  std::int64_t empty_samples = 0;
  std::int64_t empty_features = 0;
  std::int64_t dead_components = 0;
  std::optional<Clusterer> clustered_by;
};

/// The regularization weights on one sample's coefficients h, for unit-norm basis columns and relative to a
/// loss such as |x - W h|^2 / 2.
struct CoefficientTerms {
  double slope = 0;       ///< the weight of sum_k h_k, from "l1-h"
  double ridge = 0;       ///< the weight of |h|^2 / 2, from "l2"
  double attraction = 0;  ///< the weight of sum_j p(j|i) log(1 + |y_i - y_j|^2), from the structure term
};

/// The factorization X ~ W H. Each process holds W and the columns of its local samples.
template <class T>
struct Factorization : FitSummary {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

  Matrix w;          ///< features x r; unit-norm columns, in descending order of contribution
  Matrix h;          ///< r x local samples, in the units of the preprocessed input
  Matrix embedding;  ///< r x local samples: the coordinates for neighbour search and clustering

  /// W diag(scales) embedding approximates the preprocessed, normalized samples.
  Eigen::VectorXd scales;
  Eigen::VectorXd feature_weights;  ///< the tf-idf weights, log(n / document frequency)

  Eigen::VectorXd mean;  ///< for PCA, the mean of the fitted samples

  std::vector<std::int32_t> clusters;  ///< each local sample's cluster; -1 for an all-zero sample
  Matrix centres;                      ///< r x clusters: the cluster means in the embedding

  // Only `transform` reads the following members.
  Matrix products;  ///< for the structure-preserving model, W' times the local fitted samples
  CoefficientTerms terms;

  /// The arrays, lists and attributes of models and preprocessing steps that have no field above. Each key is
  /// "model" or starts with "model/".
  ResultData model_data;
};

}  // namespace ispnmf
