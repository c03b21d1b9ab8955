#pragma once

#include "graph/edges.hpp"
#include "ispnmf/options.hpp"
#include "matrix/data_matrix.hpp"
#include "optimize/pairwise/point_block.hpp"

namespace ispnmf::models {

/// The value and the derivatives of the structure term at one embedding Y, with the attraction weighted by
/// alpha.
template <class T>
struct RegularizerEvaluation {
  double alpha = 0;
  double kl = 0;               ///< KL(P || Q), independent of alpha
  double exaggerated_kl = 0;   ///< kl + (alpha - 1) sum p_ij log(1 + d_ij), whose gradient is `gradient`
  MirroredMatrix<T> gradient;  ///< g_i = 4 sum_j (alpha p_ij w_ij - w_ij^2 / Z)(y_i - y_j)
  Matrix<T> positive_gradient_part;  ///< 4 sum_j (alpha p_ij w_ij y_i + w_ij^2 y_j / Z)
  MirroredMatrix<T> degree;  ///< one row: 4 alpha sum_j p_ij w_ij, the curvature of the attraction at y_i
  Vector<double>
      row_scale_factors;  ///< the scaling of each row of Y that equalizes its repulsion and attraction
};

/// Returns alpha after the warm-up.
inline double get_final_exaggeration(const FitOptions& options) {
  return get_attribute<double>(options.parameters, "exaggeration", 1);
}

/// Returns true if the attraction dominates enough that a large fit needs less of the warm-up and of the
/// exact repulsion.
inline bool is_large_exaggerated_fit(const FitOptions& options, Index sample_count) {
  return get_final_exaggeration(options) >= 4 && sample_count > 5000;
}

/// Returns the number of warm-up iterations: at most 2/3 of `max_iter`, and at most 100, or 50 above 30,000
/// samples, where 50 more would cost a third of the run with no measured gain in cluster quality.
inline Index count_warm_up_iterations(const FitOptions& options, Index sample_count) {
  const Index max_count = sample_count > 30000 ? 50 : 100;
  return std::min(is_large_exaggerated_fit(options, sample_count) ? 25 : max_count, 2 * options.max_iter / 3);
}

/// Returns alpha. The attraction is exaggerated during the warm-up, which makes the clusters compact.
inline double get_exaggeration(const FitOptions& options, Index iteration, Index warm_up_iteration_count) {
  return std::max(iteration < warm_up_iteration_count ? 2.0 : 1.0, get_final_exaggeration(options));
}

/// Returns the structure term of the reported objective, which omits the exaggeration of the warm-up alone.
template <class T>
double get_reported_term(const FitOptions& options, const RegularizerEvaluation<T>& evaluation) {
  return get_final_exaggeration(options) > 1 ? evaluation.exaggerated_kl : evaluation.kl;
}

/// Evaluates KL(P || Q) between a Gaussian distribution on the samples' neighbours and a Cauchy distribution
/// on all pairs of the embedding. Every call is collective and requires that the edges of P have been built.
template <class T>
class NeighbourKlRegularizer {
 public:
  /// With `splits_gradient`, which requires exact pairs, an evaluation includes `positive_gradient_part`.
  NeighbourKlRegularizer(const matrix::DataMatrix<T>& x, const FitOptions& options,
                         const graph::EdgeSet<T>& edges, bool splits_gradient)
      : x_(x),
        options_(options),
        edges_(edges),
        splits_gradient_(splits_gradient),
        points_{options.rank, {}} {}

  /// Evaluates the term at `y`. With sampled pairs, `draw_index` selects the random grouping.
  void evaluate_term(const MirroredMatrix<T>& y, double alpha, Index draw_index,
                     RegularizerEvaluation<T>& evaluation);

  /// The two halves of `evaluate_term`. Each ends in one reduction, which also sums the caller's `local_gram`
  /// (r x r) or `local_term`, and returns that sum. So the solver needs no reductions of its own.
  Matrix<double> start_evaluation(const MirroredMatrix<T>& y, double alpha, Index draw_index,
                                  const Matrix<double>& local_gram, RegularizerEvaluation<T>& evaluation);
  double finish_evaluation(double alpha, double local_term, RegularizerEvaluation<T>& evaluation);

  /// Returns sum_ij p_ij |y_i - y_j|^2.
  double compute_neighbour_distance(const MirroredMatrix<T>& y);

  bool uses_sampled_pairs() const { return options_.pairs == Pairs::kSampled; }

 private:
  /// Returns the maximum distance of a local point from the mean.
  double load_centred_points(const MirroredMatrix<T>& y);

  const matrix::DataMatrix<T>& x_;
  const FitOptions& options_;
  const graph::EdgeSet<T>& edges_;
  bool splits_gradient_;
  optimize::PointBlock<T> points_;

  // From `start_evaluation`, for `finish_evaluation`.
  double repulsion_z_ = 0;
  kernels::EdgeSums local_edge_sums_;
  std::vector<double> local_virial_;
};

}  // namespace ispnmf::models
