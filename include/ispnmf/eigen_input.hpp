#pragma once

#include <Eigen/SparseCore>
#include <concepts>
#include <memory>

#include "ispnmf/input_matrix.hpp"

/// Conversions between InputMatrix and Eigen matrices with one sample per column.
namespace ispnmf {

/// Returns any dense or sparse Eigen expression of float or double as an InputMatrix. A column-major matrix
/// is borrowed, and must outlive the result; any other expression is evaluated into storage that the result
/// owns.
template <class M, class T = M::Scalar>
  requires std::same_as<T, float> || std::same_as<T, double>
InputMatrix make_input_matrix(const M& local_columns) {
  using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  using Sparse = Eigen::SparseMatrix<T>;
  if constexpr (std::same_as<M, Dense>) {
    return {local_columns.rows(), local_columns.cols(),
            std::span(local_columns.data(), local_columns.size())};
  } else if constexpr (std::same_as<M, Sparse>) {
    if (local_columns.isCompressed()) {
      const auto entry_count = static_cast<std::size_t>(local_columns.nonZeros());
      return {local_columns.rows(), local_columns.cols(), std::span(local_columns.valuePtr(), entry_count),
              std::span(local_columns.outerIndexPtr(), local_columns.cols() + 1),
              std::span(local_columns.innerIndexPtr(), entry_count)};
    }
  }
  constexpr bool kIsSparse = std::derived_from<M, Eigen::SparseMatrixBase<M>>;
  const auto evaluated = std::make_shared<std::conditional_t<kIsSparse, Sparse, Dense>>(local_columns);
  if constexpr (kIsSparse) evaluated->makeCompressed();
  InputMatrix input = make_input_matrix(*evaluated);
  input.owner = evaluated;
  return input;
}

/// Returns a copy of the local samples of `input`, dense or sparse, as the Eigen matrix type M.
template <class M>
M copy_to_eigen(const InputMatrix& input) {
  const auto copy_values = [&]<class T, class Offset>(std::span<const T> values,
                                                      std::span<const Offset> offsets) -> M {
    using Scalar = M::Scalar;
    if (input.is_sparse()) {
      const std::vector<Offset> indices(input.feature_indices.begin(), input.feature_indices.end());
      const Eigen::Map<const Eigen::SparseMatrix<T, Eigen::ColMajor, Offset>> sparse(
          input.feature_count, input.local_sample_count, std::ssize(values), offsets.data(), indices.data(),
          values.data());
      return M(sparse.template cast<Scalar>());
    }
    const auto dense = Eigen::MatrixX<T>::Map(values.data(), input.feature_count, input.local_sample_count);
    if constexpr (std::derived_from<M, Eigen::SparseMatrixBase<M>>) {
      return dense.template cast<Scalar>().sparseView();
    } else {
      return dense.template cast<Scalar>();
    }
  };
  return std::visit(copy_values, input.values, input.offsets);
}

}  // namespace ispnmf
