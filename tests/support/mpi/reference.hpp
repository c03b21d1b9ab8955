#pragma once

#include <vector>

#include "core/dense.hpp"

/// Reference implementations of the objectives, with n x n matrices.
namespace ispnmf::test::reference {

Matrix<double> compute_squared_distances(const Matrix<double>& points);

/// Returns the `k` nearest neighbours of sample `i`, in ascending order of index.
std::vector<Index> find_neighbours(const Matrix<double>& distances, Index i, Index k);

Matrix<double> compute_joint_probabilities(const Matrix<double>& x, double perplexity);
double compute_kl(const Matrix<double>& p, const Matrix<double>& y);
Matrix<double> compute_gradient(const Matrix<double>& p, const Matrix<double>& y, double alpha);

double compute_divergence(double beta, const Eigen::ArrayXXd& x, const Eigen::ArrayXXd& v,
                          const Eigen::ArrayXXd& weights);

}  // namespace ispnmf::test::reference
