#pragma once

#include "optimize/rules/multiplicative.hpp"

namespace ispnmf::optimize::rules {

/// Applies the updates of local NMF for the KL loss (Li, Hou, Zhang and Cheng, 2001): H <- sqrt(H * W'(X / W
/// H)), and the standard multiplicative update of W, followed by scaling its columns to sum 1. The objective
/// of local NMF is unbounded below, so these updates are not descent steps.
template <class T>
void apply_local_nmf_update(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                            MirroredMatrix<T>& factor) {
  if (context.factor_kind == FactorKind::kW) {
    apply_multiplicative_rule(subproblem, context, factor);
    const Vector<double> row_sums =
        context.reduce_sums(factor.read_on_host().template cast<double>().rowwise().sum());
    backend::scale_rows(row_sums.cwiseMax(1e-30).cwiseInverse().cast<T>(), factor);
    return;
  }
  // The updates do not depend on the scale of a column of H, so choose it to make the column sums of W H and
  // X equal.
  Matrix<T>& f = factor.modify_on_host();
  const Matrix<T>& negative_part = subproblem.negative_gradient_part.read_on_host();
  for (Index j = 0; j < f.cols(); ++j) {
    const T sample_sum = f.col(j).dot(negative_part.col(j));
    f.col(j) = f.col(j).cwiseProduct(negative_part.col(j)).cwiseSqrt();
    if (sample_sum > 0) f.col(j) *= sample_sum / f.col(j).sum();
  }
}

}  // namespace ispnmf::optimize::rules
