#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ispnmf::io {

/// Returns the paths, relative to `directory`, of the files below it that are not hidden, in natural sort
/// order: s2 precedes s10.
std::vector<std::string> list_visible_files(const std::filesystem::path& directory);

}  // namespace ispnmf::io
