#pragma once

#include "ispnmf/extras.hpp"
#include "workflow/run_job.hpp"
#include "workflow/tasks/entry_weights.hpp"

namespace ispnmf::workflow {

/// The inputs of a fit besides X, in memory or in files.
template <class T>
struct FitInputs {
  FitExtras<T> extras = {};
  WeightsInput weights = {};

  /// If set, reads W, this process's rows of H, and their names from the file `init_path`.
  std::function<ResultData(const parallel::Partition& sample_partition)> read_initial_factors = {};
  std::string init_path = {};
  bool fixes_all_columns = false;  ///< `fix_w` selects every column of that W
};

/// Returns the initial factors, weights and classes of the samples in `local_block`. Adds their fingerprints
/// to `identity` as the values of their options, and resolves `fixes_all_columns` in `options`. Sets
/// `component_names` on process 0 if the fixed columns of W have names. Collective.
template <class T>
FitExtras<T> load_fit_extras(const JobContext& job, FitInputs<T> inputs,
                             const matrix::ColumnBlock<T>& local_block, FitOptions& options,
                             Attributes& identity, List& component_names);

}  // namespace ispnmf::workflow
