#include "models/isp/regularizer.hpp"

#include <cmath>

#include "optimize/pairwise/attraction.hpp"

namespace ispnmf::models {
namespace {

// The sizes of the random groups. While the attraction is exaggerated, a noisier repulsion estimate suffices.
constexpr Index kGroupSize = 1024;
constexpr Index kWarmUpGroupSize = 256;

/// The pair kernel expands |y_i - y_j|^2, with a rounding error of about epsilon |y|^2. Beyond this radius,
/// which duplicate samples cause, that error in single precision exceeds 5% of the kernel's width.
constexpr double kMaxSinglePrecisionRadius = 650;

/// Calls `compute_exact_repulsion`, in double precision if the `radius` of the local `points` requires it.
template <class T>
double compute_accurate_repulsion(const matrix::DataMatrix<T>& x, optimize::PointBlock<T>& points,
                                  double radius, MirroredMatrix<T>& repulsion, Vector<T>* kernel_sums) {
  const parallel::Communicator& comm = x.get_comm();
  if (std::is_same_v<T, double> || !comm.reduce_any(radius > kMaxSinglePrecisionRadius))
    return optimize::compute_exact_repulsion(comm, x.get_sample_partition(), points, repulsion, kernel_sums);

  const auto y = matrix::map_to_eigen(kernels::make_padded_view(points.values.read_on_host().data(),
                                                                points.rank, x.get_local_samples().count));
  optimize::PointBlock<double> double_points{points.rank, {}};
  double_points.load_points(y.template cast<double>(), Vector<double>::Zero(points.rank));
  MirroredMatrix<double> double_repulsion;
  Vector<double> double_kernel_sums;
  const double z = optimize::compute_exact_repulsion(comm, x.get_sample_partition(), double_points,
                                                     double_repulsion, &double_kernel_sums);
  repulsion = double_repulsion.read_on_host().cast<T>();
  if (kernel_sums != nullptr) *kernel_sums = double_kernel_sums.cast<T>();
  return z;
}

}  // namespace

template <class T>
double NeighbourKlRegularizer<T>::load_centred_points(const MirroredMatrix<T>& y) {
  const Vector<double> coordinate_sums =
      x_.get_comm().reduce_sum(backend::compute_row_sums(y.read_on_device()));
  return std::sqrt(
      points_.load_points(y, (coordinate_sums / static_cast<double>(x_.get_sample_count())).cast<T>()));
}

template <class T>
double NeighbourKlRegularizer<T>::compute_neighbour_distance(const MirroredMatrix<T>& y) {
  load_centred_points(y);
  return 2 *
         x_.get_comm().reduce_sum(optimize::compute_attraction<T>(x_.get_comm(), x_.get_sample_partition(),
                                                                  edges_, {}, nullptr, points_)
                                      .edge_sums.distance_sum);
}

template <class T>
void NeighbourKlRegularizer<T>::evaluate_term(const MirroredMatrix<T>& y, double alpha, Index draw_index,
                                              RegularizerEvaluation<T>& evaluation) {
  // The zeros keep the sizes of the reductions, on which MPI's order of summation depends.
  start_evaluation(y, alpha, draw_index, Matrix<double>::Zero(points_.rank, points_.rank), evaluation);
  finish_evaluation(alpha, 0, evaluation);
}

template <class T>
Matrix<double> NeighbourKlRegularizer<T>::start_evaluation(const MirroredMatrix<T>& y, double alpha,
                                                           Index draw_index, const Matrix<double>& local_gram,
                                                           RegularizerEvaluation<T>& evaluation) {
  const parallel::Communicator& comm = x_.get_comm();
  const optimize::RandomGroups groups(x_.get_sample_count(), alpha > 1 ? kWarmUpGroupSize : kGroupSize,
                                      options_.seed, draw_index);
  MirroredMatrix<T>& repulsion = evaluation.gradient;
  Vector<T> kernel_sums;
  optimize::PairSums pair_sums;
  if (uses_sampled_pairs()) {
    points_.load_points(y, Vector<T>::Zero(points_.rank));  // each group is centred on its own mean
    pair_sums =
        optimize::compute_group_repulsion(comm, x_.get_sample_partition(), groups, points_, repulsion);
  } else {
    pair_sums.kernel_sum = compute_accurate_repulsion(x_, points_, load_centred_points(y), repulsion,
                                                      splits_gradient_ ? &kernel_sums : nullptr);
  }
  Vector<double> totals(2 + local_gram.size());
  totals << pair_sums.kernel_sum, pair_sums.pair_count, local_gram.reshaped();
  totals = comm.reduce_sum(std::move(totals));
  const auto total_count = static_cast<double>(x_.get_sample_count());
  const double pair_weight =
      uses_sampled_pairs() ? total_count * (total_count - 1) / std::max(totals[1], 2.0) : 1;
  repulsion_z_ = pair_weight * totals[0];
  const double inverse_z = repulsion_z_ > 0 ? 1 / repulsion_z_ : 0;

  if (splits_gradient_)
    evaluation.positive_gradient_part =
        static_cast<T>(4 * inverse_z) *
        (y.read_on_host() * kernel_sums.asDiagonal() - repulsion.read_on_host()).cwiseMax(0);

  // Neighbour pairs dominate the repulsive term. Add each graph edge exactly and subtract its sampled
  // contribution, which reduces the variance.
  optimize::Attraction<T> attraction = optimize::compute_attraction<T>(
      comm, x_.get_sample_partition(), edges_,
      {static_cast<T>(alpha), static_cast<T>(inverse_z), static_cast<T>(pair_weight)},
      uses_sampled_pairs() ? &groups : nullptr, points_);
  const Index sample_count = y.get_column_count();
  local_edge_sums_ = std::move(attraction.edge_sums);
  local_virial_ = backend::get_operations<T>().combine_forces(
      points_.get_accumulators(sample_count, attraction.sums), static_cast<T>(pair_weight * inverse_z),
      static_cast<T>(4 * alpha), evaluation.gradient.modify_on_device(),
      evaluation.degree.allocate_on_device(1, sample_count).data);
  if (splits_gradient_)
    evaluation.positive_gradient_part +=
        y.read_on_host() * evaluation.degree.read_on_host().row(0).asDiagonal();
  return totals.tail(local_gram.size()).reshaped(points_.rank, points_.rank);
}

template <class T>
double NeighbourKlRegularizer<T>::finish_evaluation(double alpha, double local_term,
                                                    RegularizerEvaluation<T>& evaluation) {
  const Index rank = points_.rank;
  Vector<double> totals(3 + 2 * rank);
  totals << local_edge_sums_.energy_sum, local_edge_sums_.kernel_sum, local_term,
      backend::make_vector(local_edge_sums_.squared_difference_sums), backend::make_vector(local_virial_);
  totals = x_.get_comm().reduce_sum(std::move(totals));
  const auto squared_difference_sums = totals.segment(3, rank);
  const auto virial = totals.tail(rank);

  // Scaling row k by s changes KL at the rate (attraction_k - repulsion_k) / s; the virial is that
  // difference.
  evaluation.row_scale_factors.resize(rank);
  for (Index k = 0; k < rank; ++k) {
    const double row_attraction = 4 * alpha * squared_difference_sums[k];
    evaluation.row_scale_factors[k] =
        row_attraction > 1e-12 ? std::clamp((row_attraction - virial[k]) / row_attraction, 0.5, 2.0) : 1;
  }

  // KL = sum p log p - sum p log w + log Z, over ordered pairs.
  const double energy = 2 * totals[0];
  const double z = repulsion_z_ + 2 * totals[1];
  evaluation.alpha = alpha;
  evaluation.kl = x_.get_sample_count() > 1 ? 2 * edges_.get_weight_log_sum() + energy + std::log(z) : 0;
  evaluation.exaggerated_kl = evaluation.kl + (alpha - 1) * energy;
  // Only rounding, or the sampling of pairs, can make the divergence negative. NaN is preserved.
  evaluation.kl = std::max(evaluation.kl, 0.0);
  return totals[2];
}

template class NeighbourKlRegularizer<float>;
template class NeighbourKlRegularizer<double>;

}  // namespace ispnmf::models
