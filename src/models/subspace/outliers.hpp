#pragma once

#include "models/subspace/affinity.hpp"
#include "preprocess/pipeline.hpp"

namespace ispnmf::subspace {

/// Returns one row with the outlier statistic of each local sample. An outlier either has a large error, or
/// represents itself with unused rank, which appears on the diagonal of V diag(s) V'.
template <class T>
Matrix<double> compute_outlier_statistics(const Representation<T>& z);

/// Returns the outlier score of each retained local sample. With `scales_by_norm`, the statistic is
/// multiplied by the square root of the sample's norm, which lowers the scores of low-norm samples, whose
/// relative errors are mostly noise. Half of the neighbours' weighted mean is added, because similar outliers
/// partly represent each other. Collective.
template <class T>
Vector<double> compute_outlier_scores(const preprocess::PreprocessedData<T>& data,
                                      const Matrix<double>& outlier_statistics, const Affinity<T>& affinity,
                                      bool scales_by_norm);

}  // namespace ispnmf::subspace
