#include "models/subspace/reference_admm.hpp"

#include <Eigen/SVD>
#include <cmath>
#include <functional>

#include "core/random.hpp"
#include "models/subspace/log_det.hpp"

namespace ispnmf::test::reference {
namespace {

using DenseMatrix = Matrix<double>;

struct Svd {
  explicit Svd(const DenseMatrix& a) {
    const Eigen::JacobiSVD<DenseMatrix> svd(a, Eigen::ComputeThinU | Eigen::ComputeThinV);
    u = svd.matrixU();
    s = svd.singularValues();
    v = svd.matrixV();
  }

  DenseMatrix reconstruct_matrix(const Vector<double>& singular_values) const {
    return u * singular_values.asDiagonal() * v.transpose();
  }
  DenseMatrix compute_polar_factor() const { return u * v.transpose(); }

  DenseMatrix u;
  Vector<double> s;
  DenseMatrix v;
};

DenseMatrix compute_shifted_inverse(const DenseMatrix& gram, double shift) {
  const Svd svd(gram);
  return svd.v * (svd.s.array() + shift).inverse().matrix().asDiagonal() * svd.v.transpose();
}

DenseMatrix scale_samples(const DenseMatrix& data, Index rank) {
  return data.colwise().normalized() *
         std::sqrt(6.4 * static_cast<double>(rank) / static_cast<double>(data.cols()));
}

struct ProximalResult {
  DenseMatrix z;
  double cost;
  Index rank;
};

/// Represents the samples `x` by the columns of `dictionary`.
SelfExpression run_low_rank_admm(
    const DenseMatrix& x, const DenseMatrix& dictionary, DenseMatrix n, double lambda,
    const std::function<ProximalResult(const DenseMatrix&, double)>& apply_prox) {
  const DenseMatrix inverse = compute_shifted_inverse(dictionary.transpose() * dictionary, 1);
  DenseMatrix e = 0 * x;
  DenseMatrix y1 = e;
  DenseMatrix y2 = 0 * n;
  std::vector<double> objective;
  for (double mu = 1;; mu *= 1.1) {
    const auto [z, cost, rank] = apply_prox(n + y2 / mu, mu);
    n = inverse * (dictionary.transpose() * (x - e + y1 / mu) + z - y2 / mu);
    e = x - dictionary * n + y1 / mu;
    for (Index j = 0; j < e.cols(); ++j) e.col(j) *= std::max(0.0, 1 - lambda / (mu * e.col(j).norm()));
    const DenseMatrix data_residual = x - dictionary * n - e;
    y1 += mu * data_residual;
    y2 += mu * (n - z);
    objective.push_back(cost + lambda * e.colwise().norm().sum());
    if (std::max(data_residual.norm() / x.norm(), (n - z).norm() / std::sqrt(rank)) < 1e-4)
      return {z, e.colwise().norm() / x.col(0).norm(), objective};
  }
}

DenseMatrix apply_soft_threshold(const DenseMatrix& a, double threshold) {
  return a.array().sign() * (a.array().abs() - threshold).max(0);
}

}  // namespace

SelfExpression solve_mf_ldlrr(const DenseMatrix& data, Index rank, Index row_space_dimension, double lambda) {
  const DenseMatrix x = scale_samples(data, rank);
  const DenseMatrix right_vectors = Svd(x).v.leftCols(row_space_dimension);
  DenseMatrix v = right_vectors.leftCols(rank);
  DenseMatrix c = DenseMatrix::Identity(rank, rank);
  return run_low_rank_admm(
      x, x * right_vectors * right_vectors.transpose(), v * v.transpose(), lambda,
      [&](const DenseMatrix& m, double mu) {
        const DenseMatrix u = Svd(m * v * c.transpose()).compute_polar_factor();
        v = Svd(m.transpose() * u * c).compute_polar_factor();
        const Svd core_svd(u.transpose() * m * v);
        const Vector<double> s =
            core_svd.s.unaryExpr([&](double a) { return subspace::compute_log_det_prox(a, mu); });
        c = core_svd.reconstruct_matrix(s);
        return ProximalResult{u * c * v.transpose(), s.array().square().log1p().sum(), rank};
      });
}

SelfExpression solve_lrr(const DenseMatrix& data, Index rank, double lambda) {
  const DenseMatrix x = scale_samples(data, rank);
  return run_low_rank_admm(x, x, DenseMatrix::Zero(x.cols(), x.cols()), lambda,
                           [](const DenseMatrix& m, double mu) {
                             const Svd svd(m);
                             const Vector<double> s = apply_soft_threshold(svd.s, 1 / mu);
                             return ProximalResult{svd.reconstruct_matrix(s), s.sum(),
                                                   std::max<Index>(1, (s.array() > 0).count())};
                           });
}

SelfExpression solve_lrsc(const DenseMatrix& data, Index rank, double tau) {
  const DenseMatrix x = scale_samples(data, rank);
  const Svd svd(x);
  const Vector<double> s = (1 - 1 / (tau * svd.s.array().square())).max(0);
  const DenseMatrix z = svd.v * s.asDiagonal() * svd.v.transpose();
  return {z, (x - x * z).colwise().norm() / x.col(0).norm(), {s.sum() + tau / 2 * (x - x * z).squaredNorm()}};
}

SelfExpression solve_ssc(const DenseMatrix& x, double alpha, int iteration_count) {
  const double g = alpha / x.cwiseAbs().colwise().sum().maxCoeff();
  DenseMatrix products = (x.transpose() * x).cwiseAbs();
  products.diagonal() = x.cwiseAbs().colwise().maxCoeff() / g;
  const double data_penalty = alpha / products.colwise().maxCoeff().minCoeff();

  // Treat the errors as coefficients of a dictionary that is extended by I / g.
  DenseMatrix dictionary(x.rows(), x.cols() + x.rows());
  dictionary << x, DenseMatrix::Identity(x.rows(), x.rows()) / g;
  const DenseMatrix inverse =
      compute_shifted_inverse(data_penalty * dictionary.transpose() * dictionary, alpha);
  DenseMatrix c = DenseMatrix::Zero(dictionary.cols(), x.cols());
  DenseMatrix y1 = 0 * x;
  DenseMatrix y2 = c;
  std::vector<double> objective;
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    DenseMatrix a = inverse * (dictionary.transpose() * (data_penalty * x + y1) + alpha * c - y2);
    a.diagonal().setZero();
    c = apply_soft_threshold(a + y2 / alpha, 1 / alpha);
    y1 += data_penalty * (x - dictionary * a);
    y2 += alpha * (a - c);
    objective.push_back(c.cwiseAbs().sum());
  }
  return {c.topRows(x.cols()), c.bottomRows(x.rows()).colwise().norm().cwiseQuotient(g * x.colwise().norm()),
          objective};
}

Matrix<double> make_union_of_subspaces(Index feature_count, Index sample_count, Index subspace_count,
                                       Index dimension, double noise) {
  const Random rng(1, RandomStreamId::kGeneratedModel);
  const auto draw_normal_matrix = [&](Index row_count, Index column_count,
                                      Index first_row_index) -> DenseMatrix {
    return DenseMatrix::NullaryExpr(
        row_count, column_count, [&](Index i, Index j) { return rng.draw_normal(first_row_index + i, j); });
  };
  const DenseMatrix bases = draw_normal_matrix(feature_count, subspace_count * dimension, 0);
  const DenseMatrix weights =
      draw_normal_matrix(dimension, sample_count, feature_count) / std::sqrt(dimension);
  DenseMatrix x = noise * draw_normal_matrix(feature_count, sample_count, feature_count + dimension);
  for (Index j = 0; j < sample_count; ++j)
    x.col(j) += bases.middleCols(j % subspace_count * dimension, dimension) * weights.col(j);
  return x;
}

}  // namespace ispnmf::test::reference
