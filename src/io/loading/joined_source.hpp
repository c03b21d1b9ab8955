#pragma once

#include "io/input.hpp"

namespace ispnmf::io {

/// Returns the samples of `options.path` and `options.joined_paths` as one matrix, whose features are matched
/// by name. Each input is a batch. `open_single_input` opens one of them. Collective.
std::unique_ptr<DataSource> join_inputs(const parallel::Communicator& comm, const InputOptions& options,
                                        const workflow::InputOpener& open_single_input);

}  // namespace ispnmf::io
