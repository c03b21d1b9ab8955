#include "cluster/batch_alignment.hpp"

#include "cluster/kmeans.hpp"
#include "core/grouping.hpp"
#include "matrix/products.hpp"
#include "matrix/symmetric_eigen.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::cluster {
namespace {

constexpr int kAlignmentRoundCount = 10;
constexpr Index kPointsPerCentre = 30;
constexpr Index kMaxAlignmentCentreCount = 64;

// A membership is proportional to exp(concentration * cosine). At first the batches of one type share centres
// although they are not aligned, and at the end different types share none.
constexpr double kInitialConcentration = 5;
constexpr double kFinalConcentration = 20;

// The shift weight increases linearly between these scores. Batches of mixed types were measured at 0.5 or
// more, and most batches of one type below 0.4.
constexpr double kMinStructureScore = 0.4;
constexpr double kFullStructureScore = 0.5;

/// At a centre, a batch with this fraction of its expected point count gets half of its local shift.
constexpr double kHalfShiftShare = 0.3;

constexpr double kBatchShiftPriorCount = 1;  // shrinks the shift of a very small batch

template <class T>
Matrix<T> normalize_directions(Matrix<T> points) {
  for (auto point : points.colwise()) point.normalize();
  return points;
}

/// Returns the scatter matrix of the points whose Gram matrix is `gram`, with a last coordinate of 1.
Matrix<double> compute_scatter(const Matrix<double>& gram) {
  const Index dimension = gram.rows() - 1;
  const Vector<double> sums = gram.col(dimension).head(dimension);
  return gram.topLeftCorner(dimension, dimension) -
         sums * sums.transpose() / std::max(1.0, gram(dimension, dimension));
}

/// Returns `scatter` without the isotropic noise that any two batches have in common: its median eigenvalue.
Matrix<double> subtract_noise(const Matrix<double>& scatter) {
  const auto [eigenvalues, eigenvectors] = matrix::compute_local_eigendecomposition(scatter);
  const Vector<double> excess = (eigenvalues.array() - eigenvalues[eigenvalues.size() / 2]).max(0);
  return eigenvectors.transpose() * excess.asDiagonal() * eigenvectors;
}

/// Returns the shift of each batch at each centre. `sums` has one block of columns per batch, with one column
/// per centre: the weighted sum of the points, and then the sum of the weights.
Matrix<double> estimate_shifts(const Matrix<double>& sums, const Vector<double>& shift_weights) {
  const Index batch_count = shift_weights.size();
  const Index dimension = sums.rows() - 1;
  const Index centre_count = sums.cols() / batch_count;
  const Matrix<double> counts = sums.row(dimension).reshaped(centre_count, batch_count);
  const Vector<double> centre_counts = counts.rowwise().sum().cwiseMax(1e-30);
  Matrix<double> batch_shifts = Matrix<double>::Zero(dimension, batch_count);
  Matrix<double> means(dimension, centre_count);
  const auto subtract_batch_shift = [&](Index b) -> Matrix<double> {
    return sums.block(0, b * centre_count, dimension, centre_count) -
           batch_shifts.col(b) * counts.col(b).transpose();
  };
  const auto compute_residuals = [&](Index b) -> Matrix<double> {
    return subtract_batch_shift(b) - means * counts.col(b).asDiagonal();
  };
  // Backfitting of the additive model: point = mean of its centre + shift of its batch.
  for (int sweep_index = 0; sweep_index < 10; ++sweep_index) {
    means.setZero();
    for (Index b = 0; b < batch_count; ++b)
      means += subtract_batch_shift(b) * centre_counts.cwiseInverse().asDiagonal();
    for (Index b = 0; b < batch_count; ++b) {
      batch_shifts.col(b) +=
          compute_residuals(b).rowwise().sum() / (counts.col(b).sum() + kBatchShiftPriorCount);
      batch_shifts.col(b) *= shift_weights[b];
    }
  }

  Matrix<double> shifts(dimension, sums.cols());
  for (Index b = 0; b < batch_count; ++b) {
    const Eigen::ArrayXd batch_counts = counts.col(b);
    const Eigen::ArrayXd half_counts =
        1 + kHalfShiftShare * batch_counts.sum() / centre_counts.sum() * centre_counts.array();
    const Vector<double> weights =
        shift_weights[b] * batch_counts.square() / (batch_counts.cube() + half_counts.cube());
    shifts.middleCols(b * centre_count, centre_count) =
        (compute_residuals(b) * weights.asDiagonal()).colwise() + batch_shifts.col(b);
  }
  return shifts;
}

}  // namespace

template <class T>
Vector<double> compute_shift_weights(const parallel::Communicator& comm, const Matrix<T>& points,
                                     std::span<const std::int32_t> batch_indices, Index batch_count) {
  const Index dimension = points.rows();
  const Grouping batches(batch_indices, batch_count);
  Matrix<double> moments((dimension + 1) * (dimension + 1), batch_count);
  for (Index b = 0; b < batch_count; ++b) {
    Matrix<T> values = Matrix<T>::Ones(dimension + 1, std::ssize(batches[b]));
    values.topRows(dimension) = points(Eigen::indexing::all, batches[b]);
    moments.col(b) = matrix::compute_gram<T>(values).reshaped();
  }
  moments = comm.reduce_sum(std::move(moments));

  const auto get_gram = [&](const Vector<double>& values) -> Matrix<double> {
    return values.reshaped(dimension + 1, dimension + 1);
  };
  const Vector<double> point_counts = moments.bottomRows(1).transpose();
  const double pooled_spread =
      subtract_noise(compute_scatter(get_gram(moments.rowwise().sum()))).norm() / point_counts.sum();
  Matrix<double> total_scatter = Matrix<double>::Zero(dimension, dimension);
  for (Index b = 0; b < batch_count; ++b) total_scatter += compute_scatter(get_gram(moments.col(b)));
  std::vector<double> weights(batch_count);
  for (Index b = 0; b < batch_count; ++b) {
    if (point_counts[b] < 2 || pooled_spread == 0) continue;
    const Matrix<double> scatter = compute_scatter(get_gram(moments.col(b)));
    const Matrix<double> structure = subtract_noise(scatter);
    const double cosine =
        structure.normalized().cwiseProduct(subtract_noise(total_scatter - scatter).normalized()).sum();
    // A batch of one type also has little spread. So has any batch beside a very large shift, but then the
    // cosine is near 1.
    const double spread_ratio = std::min(1.0, structure.norm() / point_counts[b] / pooled_spread);
    const double score = std::sqrt(std::max(0.0, cosine) * std::max(spread_ratio, cosine * cosine));
    weights[b] =
        std::clamp((score - kMinStructureScore) / (kFullStructureScore - kMinStructureScore), 0.0, 1.0);
  }
  comm.broadcast_value(weights);  // callers branch on them, so they must be identical everywhere
  return Vector<double>::Map(weights.data(), batch_count);
}

template <class T>
Matrix<T> align_batches(const parallel::Communicator& comm, const Matrix<T>& points,
                        std::span<const std::int32_t> batch_indices, const Vector<double>& shift_weights,
                        std::uint64_t seed) {
  if (shift_weights.maxCoeff() == 0) return points;
  const Index batch_count = shift_weights.size();
  constexpr Index kGrainSize = 1024;
  const Index dimension = points.rows();
  const Index centre_count =
      std::clamp<Index>(comm.reduce_sum(points.cols()) / kPointsPerCentre, 1, kMaxAlignmentCentreCount);
  Observer null_observer;
  Matrix<T> centres =
      run_kmeans(comm, normalize_directions(points),
                 {.cluster_count = centre_count, .restart_count = 1, .max_iteration_count = 10, .seed = seed},
                 null_observer, "");
  const Grouping batches(batch_indices, batch_count);
  std::vector<Matrix<T>> memberships(batch_count);  // centres x the local points of the batch
  Matrix<T> corrected_points = points;
  for (int round_index = 0; round_index < kAlignmentRoundCount; ++round_index) {
    const double concentration = kInitialConcentration * std::pow(kFinalConcentration / kInitialConcentration,
                                                                  round_index / (kAlignmentRoundCount - 1.0));
    const Matrix<T> scaled_centres =
        static_cast<T>(concentration) * normalize_directions(centres).transpose();
    // The weighted sums of the directions, of the uncorrected points and of 1.
    Matrix<double> sums(2 * dimension + 1, batch_count * centre_count);
    for (Index b = 0; b < batch_count; ++b) {
      Matrix<T> values(sums.rows(), std::ssize(batches[b]));
      values.topRows(dimension) = normalize_directions<T>(corrected_points(Eigen::indexing::all, batches[b]));
      values.middleRows(dimension, dimension) = points(Eigen::indexing::all, batches[b]);
      values.bottomRows(1).setOnes();
      memberships[b] = matrix::compute_product<T>(scaled_centres, Matrix<T>(values.topRows(dimension)));
      sums.middleCols(b * centre_count, centre_count) =
          parallel::run_parallel_reduce(values.cols(), kGrainSize, [&](Range range) -> Matrix<double> {
            auto weights = slice_columns(memberships[b], range);
            weights = weights.array().exp();
            for (auto column : weights.colwise()) column /= column.sum();
            return (slice_columns(values, range) * weights.transpose()).template cast<double>();
          });
    }
    sums = comm.reduce_sum(std::move(sums));

    const Matrix<T> shifts =
        estimate_shifts(sums.bottomRows(dimension + 1), shift_weights).template cast<T>();
    centres.setZero();
    for (Index b = 0; b < batch_count; ++b) {
      centres += sums.block(0, b * centre_count, dimension, centre_count).template cast<T>();
      corrected_points(Eigen::indexing::all, batches[b]) =
          points(Eigen::indexing::all, batches[b]) -
          matrix::compute_product<T>(Matrix<T>(shifts.middleCols(b * centre_count, centre_count)),
                                     memberships[b]);
    }
  }
  return corrected_points;
}

template Vector<double> compute_shift_weights(const parallel::Communicator&, const Matrix<float>&,
                                              std::span<const std::int32_t>, Index);
template Vector<double> compute_shift_weights(const parallel::Communicator&, const Matrix<double>&,
                                              std::span<const std::int32_t>, Index);
template Matrix<float> align_batches(const parallel::Communicator&, const Matrix<float>&,
                                     std::span<const std::int32_t>, const Vector<double>&, std::uint64_t);
template Matrix<double> align_batches(const parallel::Communicator&, const Matrix<double>&,
                                      std::span<const std::int32_t>, const Vector<double>&, std::uint64_t);

}  // namespace ispnmf::cluster
