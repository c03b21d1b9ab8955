#include "io/streams/directory.hpp"

#include <algorithm>
#include <cstring>

namespace ispnmf::io {

std::vector<std::string> list_visible_files(const std::filesystem::path& directory) {
  namespace fs = std::filesystem;
  std::vector<std::string> names;
  const std::size_t prefix_length = (directory / "").native().size();
  for (fs::recursive_directory_iterator entry(directory, fs::directory_options::follow_directory_symlink),
       end;
       entry != end; ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "__MACOSX") {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      names.push_back(entry->path().native().substr(prefix_length));
    }
  }
  std::ranges::sort(
      names, [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return names;
}

}  // namespace ispnmf::io
