#include "optimize/quadratic.hpp"

#include "matrix/products.hpp"

namespace ispnmf::optimize {

template <class T>
Matrix<T> QuadraticSubproblem<T>::compute_right_hand_side() const {
  Matrix<T> right_hand_side = negative_gradient_part.read_on_host();
  accumulate_term(right_hand_side, -positive_gradient_part.read_on_host());
  return right_hand_side;
}

template <class T>
Matrix<T> QuadraticSubproblem<T>::apply_hessian(const Matrix<T>& f) const {
  Matrix<T> result = gram.size() > 0 ? matrix::compute_product<T>(Matrix<T>(gram.cast<T>()), f)
                                     : Matrix<T>::Zero(f.rows(), f.cols());
  if (shift.size() > 0) result += f * shift.asDiagonal();
  return result;
}

template <class T>
Matrix<T> QuadraticSubproblem<T>::compute_gradient(const Matrix<T>& f) const {
  Matrix<T> result = apply_hessian(f);
  accumulate_term(result, positive_gradient_part.read_on_host());
  accumulate_term(result, -negative_gradient_part.read_on_host());
  return result;
}

template <class T>
void QuadraticSubproblem<T>::operator+=(const QuadraticSubproblem& other) {
  accumulate_term(gram, other.gram);
  accumulate_term(shift, other.shift);
  accumulate_term(negative_gradient_part, other.negative_gradient_part.read_on_host());
  accumulate_term(positive_gradient_part, other.positive_gradient_part.read_on_host());
}

template <class T>
void QuadraticSubproblem<T>::add_proximal_term(const Vector<T>& d, const Matrix<T>& v) {
  accumulate_term(shift, d);
  accumulate_term(negative_gradient_part, v * d.asDiagonal());
}

template <class T>
QuadraticSubproblem<T> QuadraticSubproblem<T>::restrict_to_rows(const std::vector<Index>& row_indices,
                                                                const Matrix<T>& f) const {
  QuadraticSubproblem restricted_subproblem{
      .shift = shift,
      .negative_gradient_part = negative_gradient_part.read_on_host()(row_indices, Eigen::indexing::all)};
  if (positive_gradient_part.get_row_count() > 0)
    restricted_subproblem.positive_gradient_part =
        positive_gradient_part.read_on_host()(row_indices, Eigen::indexing::all);
  if (gram.size() == 0) return restricted_subproblem;
  restricted_subproblem.gram = gram(row_indices, row_indices);
  Matrix<T> coupling = gram(row_indices, Eigen::indexing::all).template cast<T>();
  coupling(Eigen::indexing::all, row_indices).setZero();
  accumulate_term(restricted_subproblem.positive_gradient_part,
                  matrix::compute_product<T>(Matrix<T>(coupling.cwiseMax(0)), f));
  restricted_subproblem.negative_gradient_part.modify_on_host() -=
      matrix::compute_product<T>(Matrix<T>(coupling.cwiseMin(0)), f);
  return restricted_subproblem;
}

template struct QuadraticSubproblem<float>;
template struct QuadraticSubproblem<double>;

}  // namespace ispnmf::optimize
