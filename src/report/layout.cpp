#include "report/layout.hpp"

#include <algorithm>
#include <array>

#include "core/random.hpp"
#include "matrix/from_eigen.hpp"
#include "matrix/svd.hpp"
#include "models/neighbour_graph.hpp"

#include "models/isp/regularizer.hpp"

namespace ispnmf::report {
namespace {

struct OptimizationStage {
  Index iteration_count;
  double exaggeration;
};

/// The first stage separates the clusters by early exaggeration; the second optimizes their local structure.
constexpr std::array<OptimizationStage, 2> kStages{{{80, 12}, {170, 1}}};

/// Initializes the coordinates near the two leading principal components, which preserves the global
/// structure. Added noise separates identical points.
Matrix<float> initialize_coordinates(const matrix::DataMatrix<float>& x, const Matrix<float>& points,
                                     Observer& observer) {
  const Matrix<float> principal_axes =
      matrix::compute_leading_subspace(x, {.dimension = 2, .power_iteration_count = 4}, observer, "axes");
  Matrix<float> coordinates = principal_axes.lazyProduct(points);
  coordinates /= std::max(coordinates.cwiseAbs().maxCoeff(), 1e-30F);
  const Random rng(0, RandomStreamId::kInitialH);
  for (Index i = 0; i < coordinates.size(); ++i)
    coordinates(i) += static_cast<float>(0.01 * rng.draw_normal(i));
  return 1e-2F * coordinates;
}

}  // namespace

Matrix<float> compute_planar_embedding(Matrix<double> points) {
  const auto point_count = static_cast<double>(points.cols());
  if (point_count < 2) return Matrix<float>::Zero(2, points.cols());
  points.colwise() -= points.rowwise().mean().eval();
  const Matrix<float> scaled_points = (points / std::max(points.cwiseAbs().maxCoeff(), 1e-300)).cast<float>();

  const parallel::Communicator self_comm;
  const matrix::DataMatrix<float> x(self_comm, matrix::copy_columns(scaled_points));
  FitOptions options;
  options.rank = 2;
  options.perplexity =
      std::min(std::clamp(point_count / 40, 10.0, 60.0), std::max(1.0, (point_count - 1) / 3));
  options.pairs = Pairs::kExact;
  options.neighbours = NeighbourSearch::kExact;
  Observer null_observer;
  models::NeighbourGraph<float> neighbourhoods(x, options, null_observer);
  neighbourhoods.build_edges();
  models::NeighbourKlRegularizer<float> regularizer(x, options, neighbourhoods.get_edges(),
                                                    /*splits_gradient=*/false);

  // Gradient descent with momentum. The gain of each coordinate increases while its descent direction is
  // unchanged.
  Matrix<float> coordinates = initialize_coordinates(x, scaled_points, null_observer);
  models::RegularizerEvaluation<float> evaluation;
  for (const OptimizationStage& stage : kStages) {
    const auto learning_rate = static_cast<float>(point_count / (4 * stage.exaggeration));
    Eigen::ArrayXXf velocity = Eigen::ArrayXXf::Zero(2, coordinates.cols());
    Eigen::ArrayXXf gains = velocity + 1;
    for (Index iteration = 0; iteration < stage.iteration_count; ++iteration) {
      regularizer.evaluate_term(coordinates, stage.exaggeration, iteration, evaluation);
      const auto gradient = evaluation.gradient.read_on_host().array();
      gains = (gradient * velocity < 0).select(gains + 0.2F, (gains * 0.8F).max(0.01F));
      velocity = (0.8F * velocity - learning_rate * gains * gradient).min(5).max(-5);
      coordinates += velocity.matrix();
    }
  }
  return coordinates;
}

}  // namespace ispnmf::report
