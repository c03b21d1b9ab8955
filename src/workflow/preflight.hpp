#pragma once

#include "workflow/result_store.hpp"
#include "workflow/task.hpp"

namespace ispnmf::workflow {

/// Checks the resources of the job `identity` before it computes: warns if threads share cores, and throws an
/// Error if a process cannot write to `store`, which may be null. `value_size` is the size of a factor's
/// element in bytes. Collective.
void run_preflight_checks(const JobContext& job, const JobIdentity& identity, Index value_size,
                          ResultStore* store);

}  // namespace ispnmf::workflow
