#pragma once

#include <filesystem>
#include <memory>
#include <thread>

#include "io/streams/descriptor.hpp"

namespace ispnmf::io {

/// An exclusive lock between processes on any nodes. The owner creates the file with O_EXCL, holds an `flock`
/// on it, and updates its modification time as a heartbeat. The `flock` detects a terminated owner at once,
/// but is trusted only on the owner's node: on some file systems it is node-local, and on others it outlives
/// a crashed node. In any other case, the lock expires when the heartbeat has stopped. Not collective.
class LockFile {
 public:
  /// Acquires the lock, replacing a stale one. Throws an Error if its owner is running.
  explicit LockFile(std::filesystem::path path);
  ~LockFile();
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;

  /// Returns false if the file was removed, or replaced by a process that found it expired.
  bool is_owned() const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<FileDescriptor> file_;
  std::jthread heartbeat_thread_;
};

}  // namespace ispnmf::io
