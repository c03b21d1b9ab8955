#pragma once

#include <functional>
#include <optional>

#include "io/store/archive.hpp"

/// Reads results as named arrays. Every function is collective, and throws an InputError that names the file.
namespace ispnmf::io {

/// Reads the attributes of a result or checkpoint, and the data sets that `is_selected` accepts, but never
/// the solver state. By default the samples are partitioned evenly.
ResultData read_result(const parallel::Communicator& comm, const std::filesystem::path& path,
                       const std::function<bool(const std::string& name)>& is_selected,
                       const std::optional<parallel::Partition>& sample_partition = {});

/// Reads /W, which has at most `rank` columns, and /feature_names from any HDF5 file. Also reads this
/// process's rows of /H if it has one row per sample.
ResultData read_initial_factors(const parallel::Communicator& comm, const std::filesystem::path& path,
                                Index rank, const parallel::Partition& sample_partition, DataType data_type);

}  // namespace ispnmf::io
