#include "io/store/partial_file.hpp"

#include <algorithm>
#include <format>
#include <random>

#include "io/streams/descriptor.hpp"

namespace ispnmf::io {
namespace {

constexpr int kRandomDigitCount = 12;

std::string make_random_digits() {
  std::random_device device;
  std::uniform_int_distribution<std::uint64_t> distribution(0,
                                                            (std::uint64_t{1} << 4 * kRandomDigitCount) - 1);
  return std::format("{:0{}x}", distribution(device), kRandomDigitCount);
}

/// Returns whether `extension` is a dot followed by a result of `make_random_digits`.
bool is_random_extension(const std::string& extension) {
  return extension.size() == kRandomDigitCount + 1 &&
         extension.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
}

}  // namespace

PartialFile::PartialFile(const std::filesystem::path& target_path)
    : target_path_(target_path),
      path_(std::format("{}.{}.partial", target_path.string(), make_random_digits())) {}

PartialFile::~PartialFile() {
  unlink(path_.c_str());
}

void PartialFile::sync_and_rename(const std::filesystem::path& backup_path) const {
  if (fsync(FileDescriptor(path_, O_RDONLY)) != 0) throw_system_error("sync the file");
  if (!backup_path.empty() && rename(target_path_.c_str(), backup_path.c_str()) != 0 && errno != ENOENT)
    throw_system_error("rename the previous file to its backup path");
  if (rename(path_.c_str(), target_path_.c_str()) != 0)
    throw_system_error("rename the partial file to the output path");
  fsync(FileDescriptor(std::filesystem::absolute(path_).parent_path(), O_RDONLY));  // may be unsupported
}

std::vector<std::filesystem::path> list_partial_files(
    const std::vector<std::filesystem::path>& target_paths) {
  std::vector<std::filesystem::path> partial_paths;
  std::error_code ignored_error;
  const std::filesystem::path directory = std::filesystem::absolute(target_paths.at(0)).parent_path();
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored_error)) {
    if (entry.path().extension() != ".partial") continue;
    const std::filesystem::path stem = entry.path().stem();
    const auto is_target = [&](const std::filesystem::path& path) {
      // Version 0.1.0 added no random digits.
      return path.filename() == stem ||
             (path.filename() == stem.stem() && is_random_extension(stem.extension()));
    };
    if (std::ranges::any_of(target_paths, is_target)) partial_paths.push_back(entry.path());
  }
  return partial_paths;
}

}  // namespace ispnmf::io
