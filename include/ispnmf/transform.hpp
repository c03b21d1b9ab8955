#pragma once

#include "ispnmf/compiled.hpp"
#include "ispnmf/eigen_input.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/execution.hpp"
#include "ispnmf/result.hpp"

namespace ispnmf {

/// The result of `transform`. Each process holds the columns of its local samples.
template <class T>
struct Projection {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

  Matrix h;                            ///< r x local samples, in the units of the preprocessed input
  Matrix embedding;                    ///< r x local samples, in the model's embedding
  std::vector<std::int32_t> clusters;  ///< empty if the model has no clusters; -1 for an all-zero sample
  double relative_error = 0;           ///< |X - W H| / |X| over all new samples, as in a fit
};

namespace compiled {

template <class T>
LibraryOwned<Projection<T>> transform(ProcessGroup group, const Factorization<T>& model,
                                      const InputMatrix& input, const ExecutionOptions& execution);

}  // namespace compiled

/// Applies the model's preprocessing to new samples, and computes their coefficients with W fixed. A sample's
/// coefficients do not depend on the other samples. `model` is the value that `fit` returned to this process
/// of `group`, and the rows are the model's features. Collective. The requirements on threads, and the
/// errors, are those of `fit`.
template <class M>
Projection<typename M::Scalar> transform(ProcessGroup group, const Factorization<typename M::Scalar>& model,
                                         const M& local_columns, const ExecutionOptions& execution = {}) {
  return *compiled::transform(group, model, make_input_matrix(local_columns), execution);
}

}  // namespace ispnmf
