#pragma once

#include <span>

#include "workflow/task.hpp"

/// The parts of a result that several tasks add. Every function is collective.
namespace ispnmf::workflow {

/// Adds `accuracy`, `nmi` and `ari` of /clusters against the labels, if `result` has clusters and the job has
/// the option `labels`.
void add_cluster_scores(const JobContext& job, ResultData& result);

/// Returns the indices of up to 12 evenly spaced samples.
std::vector<Index> select_example_indices(Index sample_count);

/// Adds the preprocessed samples `sample_indices`, so that a report can show them without the input. Adds
/// nothing if the samples cannot be images.
template <class T>
void add_examples(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                  std::vector<Index> sample_indices, ResultData& result);

}  // namespace ispnmf::workflow
