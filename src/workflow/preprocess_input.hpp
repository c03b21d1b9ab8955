#pragma once

#include "workflow/task.hpp"

/// Connects the preprocessing pipeline to a job's annotations, log and result.
namespace ispnmf::workflow {

/// Calls `preprocess::preprocess_samples` with the job's feature names and batches, and logs what each step
/// retained. Collective.
template <class T>
preprocess::PreprocessedData<T> preprocess_job_input(const JobContext& job,
                                                     matrix::ColumnBlock<T> local_block,
                                                     preprocess::PreprocessingOptions options,
                                                     std::vector<T> weights = {},
                                                     std::string* aligned_fingerprint = nullptr);

/// Marks the filtered samples in `result`. If the fit selected features, the result's features are those.
template <class T>
void add_selection(const JobContext& job, const preprocess::PreprocessedData<T>& data, ResultData& result);

}  // namespace ispnmf::workflow
