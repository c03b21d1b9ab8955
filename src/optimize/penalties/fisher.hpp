#pragma once

#include <algorithm>

#include "optimize/penalties/penalty.hpp"

namespace ispnmf::optimize::penalties {

/// The penalty weight S_within - between_weight S_between, on the scatters of the labelled samples. With
/// between_weight = weight / (1 + weight) / 2 the objective is bounded below, since |W H|^2 >= |A|^2 >=
/// S_between.
template <class T>
double evaluate_fisher(const PenaltyContext<T>& context, const Matrix<T>& a, QuadraticSubproblem<T>& bound) {
  const parallel::Communicator& comm = context.x.get_comm();
  const Index rank = a.rows();
  const Index class_count =
      1 + comm.reduce_max(context.classes.empty() ? 0 : std::ranges::max(context.classes));
  // One column per class: its sum, then its sample count.
  Matrix<double> class_sums = Matrix<double>::Zero(rank + 1, class_count);
  for (Index j = 0; j < a.cols(); ++j) {
    if (context.classes[j] < 0) continue;
    class_sums.col(context.classes[j]).head(rank) += a.col(j).template cast<double>();
    class_sums(rank, context.classes[j]) += 1;
  }
  class_sums = comm.reduce_sum(std::move(class_sums));
  const Matrix<double> class_means =
      class_sums.topRows(rank) * class_sums.row(rank).cwiseMax(1).cwiseInverse().asDiagonal();
  const Vector<double> global_mean =
      class_sums.topRows(rank).rowwise().sum() / std::max(1.0, class_sums.row(rank).sum());

  // Fixing the class means majorizes the first term; the second term is concave.
  const double between_weight = context.weight / (1 + context.weight) / 2;
  bound = {.shift = Vector<T>::Zero(a.cols()),
           .negative_gradient_part = Matrix<T>::Zero(rank, a.cols()),
           .positive_gradient_part = Matrix<T>::Zero(rank, a.cols())};
  double penalty_value = 0;
  for (Index j = 0; j < a.cols(); ++j) {
    if (context.classes[j] < 0) continue;
    const auto class_mean = class_means.col(context.classes[j]);
    penalty_value += context.weight * (a.col(j).template cast<double>() - class_mean).squaredNorm() -
                     between_weight * (class_mean - global_mean).squaredNorm();
    bound.shift[j] = static_cast<T>(2 * context.weight);
    bound.negative_gradient_part.modify_on_host().col(j) =
        (2 * (context.weight + between_weight) * class_mean).template cast<T>();
    bound.positive_gradient_part.modify_on_host().col(j) =
        (2 * between_weight * global_mean).template cast<T>();
  }
  return comm.reduce_sum(penalty_value);
}

}  // namespace ispnmf::optimize::penalties
