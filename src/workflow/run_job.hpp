#pragma once

#include "ispnmf/command.hpp"
#include "workflow/result_store.hpp"
#include "workflow/task.hpp"

namespace ispnmf::workflow {

/// Opens a job's input. The time that it takes counts as reading.
using SourceFactory = std::function<std::unique_ptr<DataSource>()>;

/// The flow of every job: check memory, read, validate, preprocess, resolve the options, find a previous run,
/// restore, compute, score, write. A null `store` means that no file is written. Collective.
template <class T>
CommandResult run_job(const parallel::Communicator& comm, Task<T>& task, const SourceFactory& open_source,
                      ResultStore* store, const ExecutionOptions& execution, EventHandler& events);

}  // namespace ispnmf::workflow
