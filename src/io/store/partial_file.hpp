#pragma once

#include <filesystem>
#include <vector>

namespace ispnmf::io {

/// The name of a temporary file that is written first and then renamed. The file is removed on destruction.
/// No name is used twice, because a client that has cached it would write to the file that was renamed.
class PartialFile {
 public:
  /// Chooses the name `target_path`.<12 random hexadecimal digits>.partial. Creates no file.
  explicit PartialFile(const std::filesystem::path& target_path);
  ~PartialFile();
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  const std::filesystem::path& get_path() const { return path_; }

  /// Syncs the file and renames it to the target path, which after a crash is either the old file or the new
  /// one. If `backup_path` is not empty, the old file is renamed to it.
  void sync_and_rename(const std::filesystem::path& backup_path = {}) const;

 private:
  std::filesystem::path target_path_;
  std::filesystem::path path_;
};

/// Returns the existing partial files of `target_paths`, which are in one directory.
std::vector<std::filesystem::path> list_partial_files(const std::vector<std::filesystem::path>& target_paths);

}  // namespace ispnmf::io
