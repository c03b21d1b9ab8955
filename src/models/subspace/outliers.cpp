#include "models/subspace/outliers.hpp"

#include <cmath>

#include "graph/adjacency.hpp"

namespace ispnmf::subspace {

template <class T>
Matrix<double> compute_outlier_statistics(const Representation<T>& z) {
  Matrix<double> outlier_statistics = z.errors;
  for (Index j = 0; z.s.size() > 0 && j < outlier_statistics.cols(); ++j)
    outlier_statistics(j) =
        std::hypot(z.errors(j), z.s.dot(z.v.col(j).template cast<double>().cwiseAbs2()) / 3);
  return outlier_statistics;
}

template <class T>
Vector<double> compute_outlier_scores(const preprocess::PreprocessedData<T>& data,
                                      const Matrix<double>& outlier_statistics, const Affinity<T>& affinity,
                                      bool scales_by_norm) {
  Matrix<double> local_values = Matrix<double>::Ones(2, outlier_statistics.cols());
  for (Index j = 0; j < local_values.cols(); ++j) {
    const double sample_norm =
        data.sample_scales[j] * data.x.get_local_block().get_column_values(j).template cast<double>().norm();
    local_values(0, j) = outlier_statistics(j) * (scales_by_norm ? std::sqrt(sample_norm) : 1);
  }
  const graph::Adjacency<double> adjacency(data.x.get_comm(), data.x.get_sample_partition(), affinity.ids,
                                           affinity.weights.template cast<double>());
  const Matrix<double> neighbour_sums =
      adjacency(local_values);  // the neighbour sums of weight x score and of weight
  Vector<double> scores = local_values.row(0);
  for (Index j = 0; j < local_values.cols(); ++j)
    scores[j] +=
        (neighbour_sums(1, j) > 0 ? neighbour_sums(0, j) / neighbour_sums(1, j) : local_values(0, j)) / 2;
  return scores;
}

#define ISPNMF_INSTANTIATE(T)                                                            \
  template Matrix<double> compute_outlier_statistics(const Representation<T>&);          \
  template Vector<double> compute_outlier_scores(const preprocess::PreprocessedData<T>&, \
                                                 const Matrix<double>&, const Affinity<T>&, bool);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::subspace
