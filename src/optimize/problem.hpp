#pragma once

#include <cstdint>
#include <span>

#include "graph/edges.hpp"
#include "matrix/data_matrix.hpp"
#include "optimize/quadratic.hpp"
#include "optimize/solver.hpp"

namespace ispnmf::optimize {

/// Holds the data and the options that define the objective.
template <class T>
struct Problem {
  const matrix::DataMatrix<T>& x;
  const FitOptions& options;  ///< must be resolved
  double total_scatter;       ///< T = sum_j |x_j - mean|^2
  Index input_sample_count;   ///< the sample count after the filters, including the all-zero samples

  const matrix::ColumnBlock<T>* weights = nullptr;  ///< one weight per stored entry of X, or null
  std::span<const std::int32_t> classes = {};
  const graph::EdgeSet<T>* graph = nullptr;  ///< the neighbour graph, if the model or a penalty needs it
  bool has_signed_basis = false;             ///< true if W may have negative entries
};

inline FactorKind get_opposite_factor(FactorKind factor_kind) {
  return factor_kind == FactorKind::kH ? FactorKind::kW : FactorKind::kH;
}

/// Returns the columns of a factor that this process updates, on the host.
template <class T>
auto get_local_factor(const matrix::DistributedMatrix<T>& x, const Factors<T>& factors,
                      FactorKind factor_kind) {
  return factor_kind == FactorKind::kH
             ? slice_columns(factors.h.read_on_host(), {0, factors.h.get_column_count()})
             : slice_columns(factors.wt.read_on_host(), x.get_local_features());
}

/// Returns the same columns on the device.
template <class T>
kernels::View<const T> get_local_device_factor(const matrix::DistributedMatrix<T>& x,
                                               const Factors<T>& factors, FactorKind factor_kind) {
  return factor_kind == FactorKind::kH ? factors.h.read_on_device()
                                       : factors.wt.read_on_device().slice_columns(x.get_local_features());
}

/// Returns the row sums of a factor. Collective.
template <class T>
Vector<double> compute_row_sums(const matrix::DistributedMatrix<T>& x, const Factors<T>& factors,
                                FactorKind factor_kind) {
  return x.get_comm().reduce_sum(backend::compute_row_sums(get_local_device_factor(x, factors, factor_kind)));
}

/// Returns the row norms of a factor. Collective.
template <class T>
Vector<double> compute_row_norms(const matrix::DistributedMatrix<T>& x, const Factors<T>& factors,
                                 FactorKind factor_kind) {
  return x.get_comm()
      .reduce_sum(
          backend::compute_row_sums(get_local_device_factor(x, factors, factor_kind), /*should_square=*/true))
      .cwiseSqrt();
}

/// Scales the columns of W to unit norm, and multiplies the rows of H by the old norms. Collective.
template <class T>
void normalize_basis(const matrix::DataMatrix<T>& x, Factors<T>& factors) {
  Vector<T> basis_norms = compute_row_norms<T>(x, factors, FactorKind::kW).template cast<T>();
  basis_norms = (basis_norms.array() > 0).select(basis_norms, 1);
  backend::scale_rows(basis_norms, factors.h);
  backend::scale_rows(basis_norms.cwiseInverse(), factors.wt);
}

}  // namespace ispnmf::optimize
