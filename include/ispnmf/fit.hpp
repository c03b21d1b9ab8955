#pragma once

#include "ispnmf/compiled.hpp"
#include "ispnmf/eigen_input.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/execution.hpp"
#include "ispnmf/extras.hpp"
#include "ispnmf/options.hpp"
#include "ispnmf/result.hpp"

namespace ispnmf {
namespace compiled {

template <class T>
LibraryOwned<Factorization<T>> fit(ProcessGroup group, const InputMatrix& input, const FitOptions& options,
                                   const FitExtras<T>& extras, const ExecutionOptions& execution);

}  // namespace compiled

/// Factors the matrix whose columns, the samples, are partitioned over `group` in rank order. `local_columns`
/// is any dense or sparse Eigen expression of float or double. A process may pass no columns, but all pass
/// the same row count and the same options. Collective.
///
/// `local_columns` is never modified. With more than one thread per process, MPI needs MPI_THREAD_FUNNELED.
/// Throws InputError, InterruptedError or Error on all processes together.
template <class M>
Factorization<typename M::Scalar> fit(ProcessGroup group, const M& local_columns, const FitOptions& options,
                                      const FitExtras<typename M::Scalar>& extras = {},
                                      const ExecutionOptions& execution = {}) {
  return *compiled::fit(group, make_input_matrix(local_columns), options, extras, execution);
}

}  // namespace ispnmf
