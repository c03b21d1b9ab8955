#include "io/store/file_visibility.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <thread>

#include "core/stopwatch.hpp"
#include "io/streams/descriptor.hpp"

namespace ispnmf::io {
namespace {

/// Exceeds NFS's default maximum lifetime of a cached directory entry, 60 s.
constexpr double kNameCacheTimeoutSeconds = 65;

/// Identifies a version of a file by its contents, because inode numbers can differ between clients.
struct FileVersion {
  Index size = 0;
  std::array<char, 256> last_bytes{};  ///< includes any checksum trailer

  bool operator==(const FileVersion&) const = default;
};

std::optional<FileVersion> read_file_version(const std::filesystem::path& path) {
  // Opening the directory makes an NFS client revalidate its entries.
  std::error_code ignored_error;
  const std::filesystem::directory_iterator directory(std::filesystem::absolute(path).parent_path(),
                                                      ignored_error);
  if (!std::filesystem::is_regular_file(path, ignored_error) || access(path.c_str(), R_OK) != 0) return {};
  const FileDescriptor file(path, O_RDONLY);
  FileVersion version{.size = lseek(file, 0, SEEK_END)};
  const Index offset = std::max<Index>(version.size - std::ssize(version.last_bytes), 0);
  if (pread(file, version.last_bytes.data(), version.last_bytes.size(), offset) < 0)
    throw_system_error("read " + path.string());
  return version;
}

}  // namespace

void wait_for_same_file(const parallel::Communicator& comm, const std::filesystem::path& path) {
  if (comm.get_size() == 1 || path.empty()) return;
  for (const Stopwatch stopwatch;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    // Process 0 reads the file again too, because its own view may be the stale one.
    std::optional<FileVersion> local_version;
    comm.run_and_propagate_errors([&] { local_version = read_file_version(path); });
    std::optional<FileVersion> root_version = local_version;
    comm.broadcast_value(root_version);
    if (!comm.reduce_any(local_version && root_version && local_version != root_version)) return;
    if (comm.reduce_any(stopwatch.get_elapsed_seconds() > kNameCacheTimeoutSeconds))
      throw Error(path.string() + " differs between the processes; use a file system that all nodes share");
  }
}

}  // namespace ispnmf::io
