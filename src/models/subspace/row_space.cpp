#include "models/subspace/row_space.hpp"

#include <cmath>
#include <limits>

#include "matrix/svd.hpp"
#include "models/subspace/resolve.hpp"

namespace ispnmf::subspace {

template <class T>
RowSpace<T> compute_row_space(const matrix::DataMatrix<T>& x, const SubspaceOptions& options,
                              Observer& observer) {
  const Index max_dimension = std::min(options.row_space.value(), x.get_sample_count());
  const matrix::LowRankMatrix<T> svd(
      x, max_dimension == x.get_feature_count()
             ? Matrix<T>::Identity(max_dimension, max_dimension)
             : matrix::compute_leading_subspace(x, {max_dimension, 2, options.seed}, observer, "row_space"));
  const auto projected_samples = matrix::map_to_eigen(svd.get_coordinates());
  Vector<double> squared_singular_values = Vector<double>::Zero(max_dimension);
  for (Index j = 0; j < projected_samples.cols(); ++j)
    squared_singular_values += projected_samples.col(j).template cast<double>().cwiseAbs2();
  squared_singular_values = x.get_comm().reduce_sum(std::move(squared_singular_values));
  Index numerical_rank = 1;
  while (numerical_rank < max_dimension &&
         squared_singular_values[numerical_rank] > 1e-12 * squared_singular_values[0])
    ++numerical_rank;

  RowSpace<T> row_space;
  row_space.rank = std::min(compute_expected_rank(options), numerical_rank);
  row_space.sample_norm =
      std::sqrt(6.4 * static_cast<double>(row_space.rank) / static_cast<double>(x.get_sample_count()));
  row_space.singular_values.setZero(numerical_rank + 1);
  row_space.singular_values.head(numerical_rank) =
      row_space.sample_norm * squared_singular_values.head(numerical_rank).cwiseSqrt();
  row_space.coordinates.resize(numerical_rank + 1, projected_samples.cols());
  row_space.coordinates.topRows(numerical_rank) =
      static_cast<T>(row_space.sample_norm) * projected_samples.topRows(numerical_rank);
  constexpr double kRoundingTolerance = 1e-11 + 32 * std::numeric_limits<T>::epsilon();
  for (Index j = 0; j < projected_samples.cols(); ++j) {
    const double orthogonal_squared_norm =
        1 - projected_samples.col(j).head(numerical_rank).template cast<double>().squaredNorm();
    row_space.coordinates(numerical_rank, j) =
        orthogonal_squared_norm > kRoundingTolerance
            ? static_cast<T>(row_space.sample_norm * std::sqrt(orthogonal_squared_norm))
            : 0;
  }
  return row_space;
}

template RowSpace<float> compute_row_space(const matrix::DataMatrix<float>&, const SubspaceOptions&,
                                           Observer&);
template RowSpace<double> compute_row_space(const matrix::DataMatrix<double>&, const SubspaceOptions&,
                                            Observer&);

}  // namespace ispnmf::subspace
