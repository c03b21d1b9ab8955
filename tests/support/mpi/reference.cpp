#include "support/mpi/reference.hpp"

#include <algorithm>
#include <cmath>

namespace ispnmf::test::reference {
namespace {

Matrix<double> compute_cauchy_kernel(const Matrix<double>& y) {
  Matrix<double> w = (1 + compute_squared_distances(y).array()).inverse();
  w.diagonal().setZero();
  return w;
}

}  // namespace

Matrix<double> compute_squared_distances(const Matrix<double>& points) {
  return Matrix<double>::NullaryExpr(points.cols(), points.cols(), [&](Index i, Index j) {
    return (points.col(i) - points.col(j)).squaredNorm();
  });
}

std::vector<Index> find_neighbours(const Matrix<double>& distances, Index i, Index k) {
  std::vector<Index> candidate_indices;
  for (Index j = 0; j < distances.cols(); ++j) {
    if (j != i) candidate_indices.push_back(j);
  }
  std::ranges::stable_sort(candidate_indices, {}, [&](Index j) { return distances(j, i); });
  candidate_indices.resize(k);
  std::ranges::sort(candidate_indices);
  return candidate_indices;
}

Matrix<double> compute_joint_probabilities(const Matrix<double>& x, double perplexity) {
  const Index n = x.cols();
  const Matrix<double> distances = compute_squared_distances(x);
  Matrix<double> conditional_probabilities = Matrix<double>::Zero(n, n);
  for (Index i = 0; i < n; ++i) {
    const std::vector<Index> neighbour_indices =
        find_neighbours(distances, i, std::min(n - 1, static_cast<Index>(3 * perplexity)));
    const Eigen::ArrayXd d = distances(neighbour_indices, i);
    double low = 0;
    double high = 1e6;
    for (int bisection_step = 0; bisection_step < 80; ++bisection_step) {
      const double beta = (low + high) / 2;
      Eigen::ArrayXd p = (-beta * (d - d.minCoeff())).exp();
      p /= p.sum();
      (-(p * (p + 1e-300).log()).sum() > std::log(perplexity) ? low : high) = beta;
      conditional_probabilities(neighbour_indices, i) = p.matrix();
    }
  }
  return (conditional_probabilities + conditional_probabilities.transpose()) / (2 * n);
}

double compute_kl(const Matrix<double>& p, const Matrix<double>& y) {
  const Matrix<double> w = compute_cauchy_kernel(y);
  return (p.array() > 0).select(p.array() * (p.array() * w.sum() / w.array()).log(), 0).sum();
}

Matrix<double> compute_gradient(const Matrix<double>& p, const Matrix<double>& y, double alpha) {
  const Matrix<double> w = compute_cauchy_kernel(y);
  const double z = w.sum();
  Matrix<double> g = Matrix<double>::Zero(y.rows(), y.cols());
  for (Index i = 0; i < y.cols(); ++i) {
    for (Index j = 0; j < y.cols(); ++j)
      g.col(i) += 4 * (alpha * p(i, j) - w(i, j) / z) * w(i, j) * (y.col(i) - y.col(j));
  }
  return g;
}

double compute_divergence(double beta, const Eigen::ArrayXXd& x, const Eigen::ArrayXXd& v,
                          const Eigen::ArrayXXd& weights) {
  if (beta == 1) return (weights * ((x > 0).select(x * (x / v).log(), 0) - x + v)).sum();
  if (beta == 0) return (weights * (x / v - (x / v).log() - 1)).sum();
  return (weights * (x.pow(beta) + (beta - 1) * v.pow(beta) - beta * x * v.pow(beta - 1))).sum() /
         (beta * (beta - 1));
}

}  // namespace ispnmf::test::reference
