#pragma once

#include "io/loading/source.hpp"

namespace ispnmf::io {

/// Selects the sample axis of `source`, which every process has opened, and partitions the samples.
/// Collective.
std::unique_ptr<DataSource> make_data_source(const parallel::Communicator& comm, const InputOptions& options,
                                             Source source);

}  // namespace ispnmf::io
