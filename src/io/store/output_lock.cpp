#include "io/store/output_lock.hpp"

#include <algorithm>
#include <format>

#include "io/store/partial_file.hpp"

namespace ispnmf::io {
namespace {

namespace fs = std::filesystem;

/// Returns the modification time of `path`, or the minimum time if it does not exist.
fs::file_time_type get_write_time(const fs::path& path) {
  std::error_code ignored_error;
  return fs::last_write_time(path, ignored_error);
}

void check_output_writable(const fs::path& path) {
  std::error_code ignored_error;
  const fs::file_status status = fs::status(path, ignored_error);
  if (!path.has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
    throw InputError(
        std::format("the output {} is a directory or a device; pass a file name with -o", path.string()));
  }
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0) {
    throw InputError(std::format("the output {} is write-protected; choose another with -o", path.string()));
  }
  const fs::path directory = fs::absolute(path).parent_path();
  if (!fs::is_directory(directory, ignored_error)) {
    throw InputError(
        std::format("cannot write {}: the directory {} does not exist", path.string(), directory.string()));
  }
}

}  // namespace

OutputLock::OutputLock(const parallel::Communicator& comm, const fs::path& path,
                       const std::vector<fs::path>& input_paths, std::vector<fs::path> companion_paths)
    : path_(path), lock_path_(path.string() + ".lock") {
  comm.run_on_root([&] {
    check_output_writable(path);
    std::ranges::for_each(companion_paths, check_output_writable);
    companion_paths.push_back(path);
    const std::vector<fs::path> partial_paths = list_partial_files(companion_paths);
    companion_paths.append_range(partial_paths);
    companion_paths.push_back(lock_path_);
    std::error_code ignored_error;
    // A directory of documents has many input paths, and each comparison costs two system calls.
    std::erase_if(companion_paths,
                  [&](const fs::path& written_path) { return !fs::exists(written_path, ignored_error); });
    for (const fs::path& input_path : input_paths) {
      const auto is_input = [&](const fs::path& written_path) {
        return fs::equivalent(written_path, input_path, ignored_error);
      };
      if (std::ranges::any_of(companion_paths, is_input)) {
        throw InputError(std::format("the output {} would replace the input {}; choose another with -o",
                                     path.string(), input_path.string()));
      }
    }
    run_with_error_context<InputError>("cannot write " + path.string(),
                                       [&] { lock_file_.emplace(lock_path_); });
    for (const fs::path& partial_path : partial_paths) unlink(partial_path.c_str());
    has_existing_output_ = fs::exists(fs::symlink_status(path));
    output_write_time_ = get_write_time(path);
  });
  comm.broadcast_value(has_existing_output_);
}

void OutputLock::renew_lock(const parallel::Communicator& comm) {
  run_with_error_context<Error>("cannot write " + path_.string(), [&] {
    comm.run_on_root([&] {
      if (lock_file_ && lock_file_->is_owned()) return;
      lock_file_.emplace(lock_path_);
      if (get_write_time(path_) == output_write_time_) return;
      lock_file_.reset();
      throw Error("another job has written it since this job started");
    });
  });
}

void OutputLock::check_output_absent(bool can_overwrite) const {
  if (has_existing_output_ && !can_overwrite) {
    throw InputError(
        std::format("{} exists already; choose another output with -o, or pass --overwrite", path_.string()));
  }
}

}  // namespace ispnmf::io
