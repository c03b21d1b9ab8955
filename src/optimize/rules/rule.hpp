#pragma once

#include <functional>

#include "backend/factors.hpp"
#include "ispnmf/options.hpp"
#include "matrix/products.hpp"
#include "optimize/quadratic.hpp"
#include "parallel/threads.hpp"

/// The update rules. Each improves a block of columns for a QuadraticSubproblem, and applies to both W and H.
namespace ispnmf::optimize::rules {

/// Holds the global information and the reductions that a rule needs besides its local columns.
struct UpdateContext {
  const FitOptions& options;
  FactorKind factor_kind;
  Range local_range;   ///< the range of the local columns in the factor
  Index column_count;  ///< the factor's total column count, including all-zero samples
  int cycle_count;     ///< the number of inner iterations per update

  // Entrywise reductions over all processes. Every process must make the same calls.
  std::function<Vector<double>(Vector<double>)> reduce_sums;
  std::function<double(double)> reduce_max;

  double& step_size;  ///< the previous step size for this factor, which a rule may update

  double reduce_sum(double value) const { return reduce_sums(Vector<double>::Constant(1, value))[0]; }

  template <class T>
  double compute_global_inner_product(const Matrix<T>& a, const Matrix<T>& b) const {
    return reduce_sum(matrix::compute_inner_product<T>(a, b));
  }
};

template <class T>
using UpdateRule = void (*)(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                            MirroredMatrix<T>& f);

/// The UpdateRule of a function that takes `f` as an Eigen matrix.
template <auto kHostRule, class T>
void run_on_host(const QuadraticSubproblem<T>& subproblem, const UpdateContext& context,
                 MirroredMatrix<T>& f) {
  kHostRule(subproblem, context, f.modify_on_host());
}

}  // namespace ispnmf::optimize::rules
