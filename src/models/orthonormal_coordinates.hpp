#pragma once

#include "matrix/svd.hpp"

namespace ispnmf::models {

/// Computes orthonormal coordinates in the span of a basis W, which preserve the norms and angles of the
/// feature space. With W'W = V' L V, they are L^1/2 V h for the point W h, and L^-1/2 V W'x for the
/// projection of x.
class OrthonormalCoordinates {
 public:
  /// `gram` is W'W. Collective.
  OrthonormalCoordinates(const parallel::Communicator& comm, const Matrix<double>& gram) {
    const matrix::EigenDecomposition eigendecomposition = matrix::compute_eigendecomposition(comm, gram);
    const auto is_significant =
        eigendecomposition.eigenvalues.array() > 1e-9 * eigendecomposition.eigenvalues[0];
    const Vector<double> singular_values =
        is_significant.select(eigendecomposition.eigenvalues.cwiseAbs().cwiseSqrt(), 0);
    coefficient_transform_ = singular_values.asDiagonal() * eigendecomposition.eigenvectors;
    product_transform_ =
        Vector<double>(is_significant.select(singular_values.cwiseInverse(), 0)).asDiagonal() *
        eigendecomposition.eigenvectors;
  }

  template <class T>
  Matrix<T> transform_coefficients(const Matrix<T>& h) const {
    return matrix::compute_product<T>(Matrix<T>(coefficient_transform_.cast<T>()), h);
  }

  template <class T>
  Matrix<T> transform_products(const Matrix<T>& products) const {
    return matrix::compute_product<T>(Matrix<T>(product_transform_.cast<T>()), products);
  }

 private:
  Matrix<double> coefficient_transform_;
  Matrix<double> product_transform_;
};

}  // namespace ispnmf::models
