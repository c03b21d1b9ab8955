#include "graph/affinity.hpp"

#include <cmath>
#include <limits>

#include "parallel/threads.hpp"

namespace ispnmf::graph {
namespace {

/// Solves for log beta by Newton's method, safeguarded by bisection, and writes the probabilities to `p`.
/// `shifted_distances` are the distances minus their minimum, scaled to [0, 1].
void calibrate_bandwidth(const Eigen::ArrayXd& shifted_distances, double perplexity, double tolerance,
                         Eigen::ArrayXd& p) {
  double lower_bound = -30;
  double upper_bound = 50;
  double log_beta = 2;
  for (int iteration = 0; iteration < 100; ++iteration) {
    const double beta = std::exp(log_beta);
    p = (-beta * shifted_distances).max(-200).exp();
    const double normalizer = p.sum();
    p *= 1 / normalizer;
    const double mean = (p * shifted_distances).sum();
    const double entropy_error =
        std::log(normalizer / perplexity) + beta * mean;  // entropy - log(perplexity)
    if (std::abs(entropy_error) < tolerance) return;
    (entropy_error > 0 ? lower_bound : upper_bound) = log_beta;
    const double derivative = beta * beta * (p * (shifted_distances - mean).square()).sum();
    const double next_log_beta = log_beta + std::clamp(entropy_error / derivative, -2.0, 2.0);
    log_beta = next_log_beta > lower_bound && next_log_beta < upper_bound ? next_log_beta
                                                                          : (lower_bound + upper_bound) / 2;
  }
}

}  // namespace

template <class T>
Matrix<T> compute_conditional_probabilities(const Matrix<T>& squared_distances, double perplexity) {
  constexpr double kRoundingTolerance = 8 * std::numeric_limits<T>::epsilon();
  Matrix<T> probabilities(squared_distances.rows(), squared_distances.cols());
  if (probabilities.size() == 0) return probabilities;
  parallel::run_parallel_for(probabilities.cols(), 64, [&](Range sample_range) {
    Eigen::ArrayXd shifted_distances;
    Eigen::ArrayXd p;
    for (Index i = sample_range.first; i < sample_range.end(); ++i) {
      shifted_distances = squared_distances.col(i).template cast<double>();
      const double rounding_threshold = kRoundingTolerance * shifted_distances.abs().maxCoeff();
      shifted_distances -= shifted_distances.minCoeff();
      shifted_distances = (shifted_distances > rounding_threshold).select(shifted_distances, 0);
      const auto tie_count = static_cast<double>((shifted_distances == 0).count());
      if (tie_count >= std::min(perplexity, static_cast<double>(shifted_distances.size()))) {
        p = (shifted_distances == 0).cast<double>() / tie_count;
      } else {
        shifted_distances /= shifted_distances.maxCoeff();
        calibrate_bandwidth(shifted_distances, perplexity, 8 * kRoundingTolerance, p);
      }
      probabilities.col(i) = p.cast<T>();
    }
  });
  return probabilities;
}

template Matrix<float> compute_conditional_probabilities(const Matrix<float>&, double);
template Matrix<double> compute_conditional_probabilities(const Matrix<double>&, double);

}  // namespace ispnmf::graph
