#pragma once

#include <cstdint>
#include <vector>

#include "kernels/nearest.hpp"
#include "matrix/products.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::cluster {

/// A small set of centres, packed for computing the distances from many points.
template <class T>
class Centres {
 public:
  /// If `ignores_sign` is set, the distance from x to a centre c is min(|x - c|, |x + c|).
  explicit Centres(const Matrix<T>& centres, bool ignores_sign = false)
      : ignores_sign_(ignores_sign), origin_(centres.rowwise().mean()) {
    if (ignores_sign) origin_.setZero();
    const Matrix<T> centred_points = centres.colwise() - origin_;
    squared_norms_ = centred_points.colwise().squaredNorm();
    scaled_centres_ = kernels::make_padded_copy<T>(Matrix<T>(T{-2} * centred_points.transpose()));
  }

  /// Calls visit_point(j, distances) for each point j in `range`, with its squared distances to all centres.
  template <class Visitor>
  void compute_distances(const Matrix<T>& points, Range range, Visitor&& visit_point) const {
    kernels::PaddedMatrix<T> scratch(squared_norms_.size(), matrix::kTileSize);
    Matrix<T> centred_points;
    for (Index tile_start = range.first; tile_start < range.end(); tile_start += matrix::kTileSize) {
      centred_points =
          slice_columns(points, range.get_subrange(tile_start, matrix::kTileSize)).colwise() - origin_;
      kernels::get_active_kernels<T>().multiply_dense(scaled_centres_.get_view(), centred_points,
                                                      scratch.get_view(), kernels::OutputMode::kOverwrite);
      for (Index c = 0; c < centred_points.cols(); ++c) {
        Eigen::Map<Vector<T>> distances(scratch.get_view().get_pointer(0, c), squared_norms_.size());
        if (ignores_sign_) distances = -distances.cwiseAbs();
        distances =
            (distances.array() + squared_norms_.array() + centred_points.col(c).squaredNorm()).max(T{0});
        visit_point(tile_start + c, distances);
      }
    }
  }

  /// Calls visit_point(j, centre, squared_distance) for each point j in `range`, with its nearest centre.
  /// Ties are resolved in favour of the lower index.
  template <class Visitor>
  void find_nearest_centres(const Matrix<T>& points, Range range, Visitor&& visit_point) const {
    kernels::PaddedMatrix<T> point_lanes(matrix::kTileSize, points.rows());
    kernels::PaddedMatrix<T> products(matrix::kTileSize, squared_norms_.size());
    kernels::PaddedMatrix<T> minima(matrix::kTileSize, 2);
    Vector<T> squared_norms(matrix::kTileSize);
    for (Index tile_start = range.first; tile_start < range.end(); tile_start += matrix::kTileSize) {
      const Range tile_range = range.get_subrange(tile_start, matrix::kTileSize);
      kernels::get_active_kernels<T>().copy_matrix(
          kernels::View<const T>(slice_columns(points, tile_range)).get_transpose(),
          point_lanes.get_view().slice_rows({0, tile_range.count}));
      squared_norms.setZero();
      for (Index k = 0; k < points.rows(); ++k) {
        auto coordinate =
            Eigen::Array<T, matrix::kTileSize, 1>::Map(point_lanes.get_view().get_pointer(0, k));
        coordinate -= origin_[k];
        squared_norms.array() += coordinate.square();
      }
      kernels::get_active_kernels<T>().multiply_dense(point_lanes.get_view(),
                                                      scaled_centres_.get_view().get_transpose(),
                                                      products.get_view(), kernels::OutputMode::kOverwrite);
      kernels::find_row_minima(products.get_view(), squared_norms_.data(), ignores_sign_, minima.get_view());
      for (Index c = 0; c < tile_range.count; ++c)
        visit_point(tile_start + c, static_cast<std::int32_t>(*minima.get_view().get_pointer(c, 1)),
                    std::max(*minima.get_view().get_pointer(c, 0) + squared_norms[c], T{0}));
    }
  }

  /// Returns the index of the nearest centre for each column of `points`.
  std::vector<std::int32_t> assign_labels(const Matrix<T>& points) const {
    std::vector<std::int32_t> labels(points.cols());
    parallel::run_parallel_for(points.cols(), 4 * matrix::kTileSize, [&](Range point_range) {
      find_nearest_centres(points, point_range,
                           [&](Index j, std::int32_t centre, T /*distance*/) { labels[j] = centre; });
    });
    return labels;
  }

 private:
  bool ignores_sign_;
  Vector<T> origin_;  // centring reduces the cancellation in |a|^2 + |b|^2 - 2 a'b
  Vector<T> squared_norms_;
  kernels::PaddedMatrix<T> scaled_centres_;
};

}  // namespace ispnmf::cluster
