#pragma once

#include <memory>

#include "core/error_context.hpp"
#include "parallel/communicator.hpp"
#include "workflow/data_source.hpp"

namespace ispnmf::io {

using workflow::Annotations;
using workflow::Axis;
using workflow::DataSource;
using workflow::InputOptions;
using workflow::kMaxAxisLength;
using workflow::MatrixMetadata;

/// Opens a file of any supported format. Collective.
std::unique_ptr<DataSource> open_input(const parallel::Communicator& comm, const InputOptions& options);

/// Returns every file that `open_input` may read for `options`.
std::vector<std::filesystem::path> list_input_files(const InputOptions& options);

}  // namespace ispnmf::io
