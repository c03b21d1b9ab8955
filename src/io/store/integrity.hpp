#pragma once

#include <filesystem>
#include <string>

#include "parallel/communicator.hpp"

namespace ispnmf::io {

/// Throws an InputError that ends in `advice` if `path` is a damaged or truncated result, or one that was
/// modified and lacks the root attribute "edited". Accepts any other path, existing or not. Collective.
void verify_result_integrity(const parallel::Communicator& comm, const std::filesystem::path& path,
                             const std::string& advice = "restore it from a copy, or recompute it");

}  // namespace ispnmf::io
