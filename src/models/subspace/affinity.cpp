#include "models/subspace/affinity.hpp"

#include "cluster/cell_search.hpp"
#include "matrix/from_eigen.hpp"

namespace ispnmf::subspace {

template <class T>
Matrix<T> compute_directions(const Representation<T>& z) {
  const Index rank = z.s.size();
  const Vector<T> sqrt_singular_values = z.s.cwiseSqrt().template cast<T>();
  Matrix<T> directions = Matrix<T>::Zero(rank + 1, z.errors.cols());
  for (Index j = 0; j < directions.cols(); ++j) {
    auto direction = directions.col(j);
    if (rank > 0) direction.head(rank) = sqrt_singular_values.cwiseProduct(z.v.col(j));
    if (direction.norm() < 1e-15) direction = Vector<T>::Unit(rank + 1, rank);
    direction.normalize();
  }
  return directions;
}

template <class T>
Affinity<T> build_direction_affinity(const parallel::Communicator& comm, const Matrix<T>& directions,
                                     const SubspaceOptions& options, Observer& observer) {
  const matrix::DataMatrix<T> direction_matrix(comm, matrix::copy_columns(directions));
  const Index k = std::min(options.graph_neighbours.value(), direction_matrix.get_sample_count() - 1);
  cluster::ApproximateNeighbours<T> search_result;
  if (options.neighbours == NeighbourSearch::kApproximate) {
    search_result = cluster::find_approximate_neighbours(direction_matrix, k, options.seed, observer,
                                                         graph::DistanceKind::kLines);
  } else {
    search_result.neighbours = graph::find_nearest_neighbours(
        direction_matrix, k,
        graph::SearchCells::make_exhaustive_cells(direction_matrix.get_sample_count(),
                                                  direction_matrix.get_local_samples()),
        observer, graph::DistanceKind::kLines);
  }
  // For unit vectors, the squared distance between their lines is 2 - 2 |cosine|.
  Matrix<T> weights = (1 - search_result.neighbours.squared_distances.array() / 2).square().square();
  for (Index j = 0; j < weights.cols(); ++j) weights.col(j) *= 1 - directions(directions.rows() - 1, j);
  return {std::move(search_result.neighbours.ids), std::move(weights), search_result.recall};
}

template <class T>
Affinity<T> build_coefficient_affinity(const parallel::Communicator& comm, const Matrix<T>& coefficients) {
  Index max_edge_count = 1;
  for (const auto& column : coefficients.colwise())
    max_edge_count = std::max(max_edge_count, (column.array() != 0).count());
  max_edge_count = comm.reduce_max(max_edge_count);
  Affinity<T> affinity{Matrix<Index>::Zero(max_edge_count, coefficients.cols()),
                       Matrix<T>::Zero(max_edge_count, coefficients.cols())};
  for (Index j = 0; j < coefficients.cols(); ++j) {
    const T max_coefficient = coefficients.col(j).cwiseAbs().maxCoeff();
    for (Index i = 0, edge_index = 0; i < coefficients.rows(); ++i) {
      if (coefficients(i, j) == 0) continue;
      affinity.ids(edge_index, j) = i;
      affinity.weights(edge_index++, j) = std::abs(coefficients(i, j)) / max_coefficient;
    }
  }
  return affinity;
}

#define ISPNMF_INSTANTIATE(T)                                                                    \
  template Matrix<T> compute_directions(const Representation<T>&);                               \
  template Affinity<T> build_direction_affinity(const parallel::Communicator&, const Matrix<T>&, \
                                                const SubspaceOptions&, Observer&);              \
  template Affinity<T> build_coefficient_affinity(const parallel::Communicator&, const Matrix<T>&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::subspace
