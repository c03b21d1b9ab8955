#pragma once

#include <cmath>

#include "cluster/cell_search.hpp"
#include "ispnmf/result.hpp"
#include "matrix/from_eigen.hpp"
#include "parallel/fetch_records.hpp"
#include "preprocess/preprocessed_data.hpp"

namespace ispnmf::models {

/// A subset of a model's samples, in which new samples search for neighbours. Every call is collective.
template <class T>
class ReferenceSamples {
 public:
  /// `selected_indices` lists the columns of `points` that form the subset.
  ReferenceSamples(const parallel::Communicator& comm, const Matrix<T>& points,
                   std::vector<Index> selected_indices)
      : selected_indices_(std::move(selected_indices)),
        coordinate_unit_(compute_coordinate_unit(comm, points)),
        points_(comm, matrix::copy_columns(
                          Matrix<T>(points(Eigen::indexing::all, selected_indices_) / coordinate_unit_))) {}

  Index get_sample_count() const { return points_.get_sample_count(); }

  /// Returns at most `k` neighbours per query. The distances are in units of `coordinate_unit_`.
  graph::Neighbours<T> find_nearest_samples(const Matrix<T>& queries, Index k, Observer& observer,
                                            const std::string& checkpoint_name) const {
    const matrix::DataMatrix<T> query_matrix(points_.get_comm(),
                                             matrix::copy_columns(Matrix<T>(queries / coordinate_unit_)));
    return cluster::find_reference_neighbours(points_, query_matrix, std::min(k, get_sample_count()),
                                              observer, checkpoint_name);
  }

  /// Returns the columns of `values` for the reference samples `ids`. `values` has one column per local
  /// sample.
  template <class V>
  Matrix<V> fetch_values(const Matrix<V>& values, std::span<const Index> ids) const {
    const Matrix<V> local_values = values(Eigen::indexing::all, selected_indices_);
    const Buffer<V> fetched_values = parallel::fetch_records<V>(
        points_.get_comm(), std::span(local_values.data(), local_values.size()), ids, local_values.rows());
    return Matrix<V>::Map(fetched_values.data(), local_values.rows(), std::ssize(ids));
  }

  /// Returns the elements of `values`, which has one per local sample, for the reference samples `ids`.
  Matrix<std::int32_t> fetch_values(std::span<const std::int32_t> values, std::span<const Index> ids) const {
    return fetch_values<std::int32_t>(Matrix<std::int32_t>::Map(values.data(), 1, std::ssize(values)), ids);
  }

 private:
  /// Returns a power of two near the largest coordinate. Dividing by it prevents overflow in squared
  /// distances.
  static T compute_coordinate_unit(const parallel::Communicator& comm, const Matrix<T>& points) {
    const T max_magnitude = comm.reduce_max(points.size() > 0 ? points.cwiseAbs().maxCoeff() : T{0});
    return max_magnitude > 0 ? std::ldexp(T{1}, std::ilogb(max_magnitude)) : 1;
  }

  std::vector<Index> selected_indices_;
  T coordinate_unit_;
  matrix::DataMatrix<T> points_;
};

/// Sets `result.products` to W' times each local sample of `data`. New samples find their neighbours by it.
template <class T>
void store_products(const preprocess::PreprocessedData<T>& data, Factorization<T>& result) {
  result.products.setZero(result.w.cols(), data.count_local_inputs());
  result.products(Eigen::indexing::all, data.retained_indices) =
      matrix::compute_product<T>(kernels::View<const T>(result.w).get_transpose(), data.x.get_local_block()) *
      static_cast<T>(data.data_unit);
}

/// Returns the indices of the columns of `points` that are not all zero.
template <class T>
std::vector<Index> find_nonzero_columns(const Matrix<T>& points) {
  std::vector<Index> nonzero_columns = make_indices(points.cols());
  std::erase_if(nonzero_columns, [&](Index j) { return (points.col(j).array() == 0).all(); });
  return nonzero_columns;
}

}  // namespace ispnmf::models
