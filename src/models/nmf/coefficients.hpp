#pragma once

#include "core/observer.hpp"
#include "ispnmf/result.hpp"
#include "models/nmf/sample_penalty.hpp"
#include "preprocess/pipeline.hpp"

namespace ispnmf::models {

/// Returns the H that minimizes the loss of `options` with `wt` fixed. The columns are independent. Least
/// squares is solved exactly; other losses continue from that solution with a fixed number of accelerated
/// multiplicative updates. `stored_penalty` replaces `terms`. Collective and resumable.
template <class T>
Matrix<T> solve_coefficients(const preprocess::PreprocessedData<T>& data, const Matrix<T>& wt,
                             const FitOptions& options, const CoefficientTerms& terms, Observer& observer,
                             const std::optional<SamplePenalty<T>>& stored_penalty = {});

/// Sets each column of `h` to the exact minimizer of `subproblem` over h >= 0.
template <class T>
void minimize_columns(const optimize::QuadraticSubproblem<T>& subproblem, Matrix<T>& h);

/// Returns |X - W H| / |X| over the observed entries. Collective.
template <class T>
double compute_relative_error(const preprocess::PreprocessedData<T>& data, const Matrix<T>& wt,
                              const Matrix<T>& h, const FitOptions& options);

}  // namespace ispnmf::models
