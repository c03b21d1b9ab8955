#include "cluster/spatial_order.hpp"

#include "core/grouping.hpp"

namespace ispnmf::cluster {
namespace {

Vector<double> compute_mean(const Matrix<double>& points, std::span<const Index> indices) {
  return points(Eigen::indexing::all, indices).rowwise().mean();
}

/// Sorts `indices` so that their two halves are clusters.
void bisect_points(const Matrix<double>& points, std::span<Index> indices) {
  constexpr int kPowerIterationCount = 8;
  constexpr int kLloydIterationCount = 5;
  const Matrix<double> centred_points =
      points(Eigen::indexing::all, indices).colwise() - compute_mean(points, indices);
  Index farthest_index = 0;
  centred_points.colwise().squaredNorm().maxCoeff(&farthest_index);
  Vector<double> direction = centred_points.col(farthest_index);
  for (int iteration = 0; iteration < kPowerIterationCount; ++iteration)
    direction = (centred_points * (centred_points.transpose() * direction)).stableNormalized();
  std::vector<double> projections(points.cols());
  for (int iteration = 0; iteration < kLloydIterationCount; ++iteration) {
    for (const Index j : indices) projections[j] = points.col(j).dot(direction);
    std::ranges::stable_sort(indices, {}, [&](Index j) { return projections[j]; });
    direction = compute_mean(points, indices.subspan(indices.size() / 2)) -
                compute_mean(points, indices.first(indices.size() / 2));
  }
}

/// Orders `indices` as a path from near `previous_point` to near `next_point`. Either may be empty.
void order_points(const Matrix<double>& points, std::span<Index> indices,
                  const Vector<double>& previous_point, const Vector<double>& next_point) {
  if (indices.size() < 2) return;
  bisect_points(points, indices);
  std::size_t first_count = indices.size() / 2;
  const auto compute_distance = [&](std::span<const Index> half, const Vector<double>& point) {
    return point.size() > 0 ? (compute_mean(points, half) - point).norm() : 0;
  };
  const auto compute_length = [&](std::span<const Index> first_half, std::span<const Index> second_half) {
    return compute_distance(first_half, previous_point) + compute_distance(second_half, next_point);
  };
  if (compute_length(indices.subspan(first_count), indices.first(first_count)) <
      compute_length(indices.first(first_count), indices.subspan(first_count))) {
    std::ranges::reverse(indices);
    first_count = indices.size() - first_count;
  }
  order_points(points, indices.first(first_count), previous_point,
               compute_mean(points, indices.subspan(first_count)));
  order_points(points, indices.subspan(first_count), points.col(indices[first_count - 1]), next_point);
}

}  // namespace

std::vector<Index> compute_spatial_order(const Matrix<double>& points) {
  std::vector<Index> indices = make_indices(points.cols());
  order_points(points, indices, {}, {});
  return indices;
}

}  // namespace ispnmf::cluster
