#pragma once

#include "api/call.hpp"

namespace ispnmf::api {

/// Reads `path` as a basis with one row per feature and one column per component. Returns the replicated
/// array "W" in double precision, and the lists "feature_names" and "component_names". Returns nullopt if
/// `path` is HDF5 or is not a file. An error message starts with `error_context`. Collective.
std::optional<ResultData> read_basis_table(Call& call, const std::filesystem::path& path,
                                           const std::string& error_context);

}  // namespace ispnmf::api
