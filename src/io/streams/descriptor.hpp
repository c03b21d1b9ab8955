#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>

#include "core/error_context.hpp"

namespace ispnmf::io {

/// Throws an Error with the message "cannot `action`: <the system's message for `error_number`>".
[[noreturn]] inline void throw_system_error(const std::string& action, int error_number = errno) {
  throw Error("cannot " + action + ": " + std::generic_category().message(error_number));
}

/// Owns the descriptor of an open file or directory.
class FileDescriptor {
 public:
  FileDescriptor(const std::filesystem::path& path, int flags)
      : fd_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (fd_ < 0) throw_system_error("open " + path.string());
  }
  explicit FileDescriptor(int open_descriptor) : fd_(open_descriptor) {}
  ~FileDescriptor() { ::close(fd_); }
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;

  operator int() const { return fd_; }

 private:
  int fd_;
};

}  // namespace ispnmf::io
