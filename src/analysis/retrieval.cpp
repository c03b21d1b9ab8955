#include "analysis/retrieval.hpp"

#include "core/grouping.hpp"
#include "graph/neighbours.hpp"
#include "matrix/from_eigen.hpp"
#include "models/orthonormal_coordinates.hpp"

namespace ispnmf::analysis {

template <class T>
SearchHits retrieve_documents(const Factorization<T>& model, const matrix::DataMatrix<T>& queries,
                              Index hit_count) {
  const parallel::Communicator& comm = queries.get_comm();
  // Append the PCA mean to W as an extra column. The last coordinate is 1 only for all-zero documents, which
  // makes them orthogonal to every query.
  const Index rank = model.w.cols();
  Matrix<T> wt = Matrix<T>::Zero(rank + 2, model.w.rows());
  Matrix<T> coefficients = Matrix<T>::Zero(rank + 2, model.embedding.cols());
  wt.topRows(rank) = model.w.transpose();
  coefficients.topRows(rank) = model.scales.template cast<T>().asDiagonal() * model.embedding;
  if (model.mean.size() > 0) {
    wt.row(rank) = model.mean.stableNormalized().template cast<T>();
    coefficients.row(rank).setConstant(static_cast<T>(model.mean.stableNorm()));
  }
  const models::OrthonormalCoordinates coordinate_system(
      comm, matrix::compute_gram<double>(Matrix<double>(wt.template cast<double>())));
  Matrix<T> documents = coordinate_system.transform_coefficients(coefficients);
  for (auto document : documents.colwise()) {
    if ((document.array() == 0).all()) document[rank + 1] = 1;
    document.stableNormalize();
  }
  Matrix<T> query_points =
      coordinate_system.transform_products(matrix::compute_product<T>(wt, queries.get_local_block()));
  for (Index query_index = 0; query_index < query_points.cols(); ++query_index) {
    if (const T query_norm = queries.get_local_block().get_column_values(query_index).norm(); query_norm > 0)
      query_points.col(query_index) /= query_norm;
  }

  // For a unit-norm document, |query - document|^2 = |query|^2 + 1 - 2 cosine.
  const matrix::DataMatrix<T> document_matrix(comm, matrix::copy_columns(documents));
  hit_count = std::min(hit_count, document_matrix.get_sample_count());
  Observer null_observer;
  const graph::Neighbours<T> neighbours = graph::find_nearest_references(
      document_matrix, matrix::DataMatrix<T>(comm, matrix::copy_columns(query_points)), hit_count,
      graph::SearchCells::make_exhaustive_cells(document_matrix.get_sample_count(),
                                                document_matrix.get_local_samples()),
      null_observer, "");
  SearchHits hits{Matrix<Index>(hit_count, query_points.cols()),
                  Matrix<double>(hit_count, query_points.cols())};
  std::vector<Index> sorted_indices = make_indices(hit_count);
  for (Index query_index = 0; query_index < query_points.cols(); ++query_index) {
    std::ranges::sort(sorted_indices, {}, [&](Index neighbour_index) {
      return std::pair(neighbours.squared_distances(neighbour_index, query_index),
                       neighbours.ids(neighbour_index, query_index));
    });
    hits.documents.col(query_index) = neighbours.ids(sorted_indices, query_index);
    hits.cosines.col(query_index) = (query_points.col(query_index).squaredNorm() + 1 -
                                     neighbours.squared_distances(sorted_indices, query_index).array())
                                        .template cast<double>() /
                                    2;
  }
  return hits;
}

template SearchHits retrieve_documents(const Factorization<float>&, const matrix::DataMatrix<float>&, Index);
template SearchHits retrieve_documents(const Factorization<double>&, const matrix::DataMatrix<double>&,
                                       Index);

}  // namespace ispnmf::analysis
