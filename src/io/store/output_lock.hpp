#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "io/store/lock_file.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::io {

/// An exclusive lock on an output path OUT and on the sibling files with that prefix. Process 0 owns the lock
/// file OUT.lock, and removes the partial files of earlier owners, which then cannot rename them.
class OutputLock {
 public:
  /// Throws an InputError if `path` is not writable, if another job has locked it, or if `path` or one of
  /// `companion_paths` is among `input_paths`. Collective.
  OutputLock(const parallel::Communicator& comm, const std::filesystem::path& path,
             const std::vector<std::filesystem::path>& input_paths,
             std::vector<std::filesystem::path> companion_paths = {});

  /// Returns whether the output path existed when the lock was acquired.
  bool has_existing_output() const { return has_existing_output_; }

  /// Throws an InputError if the output path exists and `can_overwrite` is false.
  void check_output_absent(bool can_overwrite) const;

  /// Acquires the lock again if it was lost. Throws an Error if another job has it, or has written the output
  /// since the construction. Collective.
  void renew_lock(const parallel::Communicator& comm);

 private:
  std::filesystem::path path_;
  std::filesystem::path lock_path_;
  std::optional<LockFile> lock_file_;
  std::filesystem::file_time_type output_write_time_;
  bool has_existing_output_ = false;
};

}  // namespace ispnmf::io
