#include "io/store/lock_file.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <format>
#include <fstream>
#include <mutex>
#include <optional>
#include <tuple>

#include "core/stopwatch.hpp"

namespace ispnmf::io {
namespace {

constexpr std::chrono::seconds kHeartbeatInterval{1};

/// The age of its last heartbeat at which a lock expires.
constexpr double kLockExpirySeconds = 60;

/// The minimum duration for which an owner is observed. The processes of a killed job can outlive their
/// launcher by about this duration, and it spans two heartbeats, so clock skew cannot expire a renewed lock.
constexpr double kLockTimeoutSeconds = 2.5;

constexpr std::string_view kOwnerRecordPrefix = "ispnmf lock ";

struct stat get_file_status(int file) {
  struct stat status{};
  if (fstat(file, &status) != 0) status = {};
  return status;
}

/// Returns null if `open` fails with one of `expected_error_numbers`.
std::unique_ptr<FileDescriptor> try_open_file(const std::filesystem::path& path, int flags,
                                              std::initializer_list<int> expected_error_numbers) {
  const int file = open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (file >= 0) return std::make_unique<FileDescriptor>(file);
  if (!std::ranges::contains(expected_error_numbers, errno)) throw_system_error("open " + path.string());
  return nullptr;
}

/// Returns whether `path` names the open `file`. Unlike `stat`, `open` revalidates an NFS client's cache.
bool is_file_at_path(int file, const std::filesystem::path& path) {
  const int path_file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  return path_file >= 0 && get_file_status(FileDescriptor(path_file)).st_ino == get_file_status(file).st_ino;
}

/// Returns the contents of a lock file that this process owns. Processes with equal records use the same
/// kernel and mount, so each sees the other's `flock`.
std::string make_owner_record(int file) {
  std::string boot_id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id;
  return std::format("{}{} {}\n", kOwnerRecordPrefix, boot_id, get_file_status(file).st_dev);
}

std::string read_owner_record(int file, const std::filesystem::path& path) {
  std::string record(128, '\0');
  record.resize(std::max<ssize_t>(pread(file, record.data(), record.size(), 0), 0));
  if (!record.empty() && !record.starts_with(kOwnerRecordPrefix))
    throw Error(path.string() + " exists and is not an ispnmf lock file");
  return record;
}

/// Decides whether the owner of an existing lock file has terminated, from repeated observations.
class LockOwnerMonitor {
 public:
  /// Returns true if the lock is stale, and false if that is not known yet. Throws if its owner is running.
  bool is_lock_stale(int file, const std::string& record) {
    const struct stat status = get_file_status(file);
    const Heartbeat heartbeat{status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    if (!first_heartbeat_) first_heartbeat_ = heartbeat;
    const double observed_seconds = stopwatch_.get_elapsed_seconds();
    if (record == make_owner_record(file) && flock(file, LOCK_EX | LOCK_NB) == 0) return true;
    if (observed_seconds < kLockTimeoutSeconds) return false;

    // Version 0.1.0 has no record and no heartbeat. The record is also empty on a full disk.
    if (heartbeat != first_heartbeat_ ||
        (record.empty() && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK))
      throw Error("another job is writing to it; wait for that job, or choose another output with -o");
    if (record.empty()) return true;
    return std::max(observed_seconds, std::difftime(std::time(nullptr), status.st_mtime)) >
           kLockExpirySeconds;
  }

 private:
  using Heartbeat = std::tuple<ino_t, std::time_t, long>;

  Stopwatch stopwatch_;
  std::optional<Heartbeat> first_heartbeat_;
};

std::unique_ptr<FileDescriptor> create_lock_file(const std::filesystem::path& path) {
  for (LockOwnerMonitor monitor;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (auto file = try_open_file(path, O_RDWR | O_CREAT | O_EXCL, {EEXIST})) {
      // The heartbeat suffices if the file system has no locks, or no space for the record.
      flock(*file, LOCK_EX | LOCK_NB);
      const std::string record = make_owner_record(*file);
      if (write(*file, record.data(), record.size()) == std::ssize(record)) fdatasync(*file);
      return file;
    }
    const std::unique_ptr<FileDescriptor> file = try_open_file(path, O_RDWR, {ENOENT, ESTALE});
    // Another process may have replaced the stale file since it was opened.
    if (file && monitor.is_lock_stale(*file, read_owner_record(*file, path)) &&
        is_file_at_path(*file, path) && unlink(path.c_str()) != 0 && errno != ENOENT)
      throw_system_error("remove the stale lock " + path.string());
  }
}

void send_heartbeats(const std::stop_token& stop_token, int file) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stop_condition;
  while (!stop_condition.wait_for(lock, stop_token, kHeartbeatInterval,
                                  [&] { return stop_token.stop_requested(); }))
    futimens(file, nullptr);
}

}  // namespace

LockFile::LockFile(std::filesystem::path path)
    : path_(std::move(path)),
      file_(create_lock_file(path_)),
      heartbeat_thread_(send_heartbeats, int{*file_}) {}

LockFile::~LockFile() {
  if (is_owned()) unlink(path_.c_str());
}

bool LockFile::is_owned() const {
  return is_file_at_path(*file_, path_);
}

}  // namespace ispnmf::io
