#pragma once

#include "workflow/task.hpp"

namespace ispnmf::workflow {

/// Compares /predicted in `result` with the job's labels, as strings, and adds `accuracy`, /classes and
/// /confusion. `model_labels` lists the labels that can be predicted. A sample with an unknown label is
/// skipped, and one without a prediction counts as wrong. Adds nothing if no label is known. Collective.
void add_confusion_matrix(const JobContext& job, List model_labels, ResultData& result);

}  // namespace ispnmf::workflow
