#pragma once

#include <filesystem>

#include "parallel/communicator.hpp"

namespace ispnmf::io {

/// Waits until all processes open the same version of `path`. After a rename, an NFS client
/// can resolve a name to the old file for up to a minute. Throws an Error on timeout. A file that is missing
/// or not regular is left to its reader to report. Collective.
void wait_for_same_file(const parallel::Communicator& comm, const std::filesystem::path& path);

}  // namespace ispnmf::io
