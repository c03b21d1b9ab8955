#pragma once

#include <filesystem>
#include <functional>

#include "io/input.hpp"

namespace ispnmf::io {

/// Writes the native layout in bounded memory, from blocks that `make_samples` generates on demand.
/// `metadata` gives the shape and the element type, "uint8" or "float32". This process writes the samples
/// `local_range`, whose stored entries start at `first_entry_index`. Collective.
void write_native_file(const parallel::Communicator& comm, const std::filesystem::path& path,
                       const MatrixMetadata& metadata, Range local_range, Index first_entry_index,
                       const std::function<matrix::ColumnBlock<float>(Range)>& make_samples,
                       const std::function<std::int32_t(Index)>& get_label);

/// Writes `data_source` in the native layout, losslessly and in bounded memory. Returns the metadata of the
/// written matrix. Collective.
MatrixMetadata convert_to_native(const parallel::Communicator& comm, const std::filesystem::path& path,
                                 DataSource& data_source, const Annotations& annotations);

}  // namespace ispnmf::io
