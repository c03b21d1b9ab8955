#pragma once

#include <vector>

#include "optimize/solver.hpp"
#include "preprocess/pipeline.hpp"

namespace ispnmf::models {

/// Converts a solver's factors to the form of a result: unit-norm basis columns, sorted components, and the
/// units and samples of the input.
template <class T>
class ResultBuilder {
 public:
  /// The fixed columns keep their indices and their values in `given_w`. Collective.
  ResultBuilder(const preprocess::PreprocessedData<T>& data, const optimize::Factors<T>& factors,
                const FitOptions& options, const Matrix<T>& given_w);

  /// Returns the embedding of the fitted samples, divided by `get_embedding_unit()`.
  Matrix<T> compute_coordinates() const;
  double get_embedding_unit() const { return has_scaled_embedding_ ? 1 : data_.data_unit; }

  /// Sets W, H, the embedding, its scales and the count of dead components in `result`. Collective.
  void fill_result(Factorization<T>& result) const;

 private:
  const preprocess::PreprocessedData<T>& data_;
  const Matrix<T>& wt_;
  const Matrix<T>& h_;
  const std::vector<Index>& fixed_columns_;
  const Matrix<T>& given_w_;
  bool has_scaled_embedding_;           // true if the objective determines the scales of the embedding's rows
  std::vector<Index> component_order_;  // the component indices, in descending order of contribution
  Vector<double> basis_norms_;  // the norm of each sorted column of W over its norm in the result; 0 if dead
};

}  // namespace ispnmf::models
