#include "io/store/atomic_write.hpp"

#include <sys/statvfs.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <list>
#include <memory>
#include <optional>
#include <utility>

#include "io/store/checksum.hpp"
#include "io/store/partial_file.hpp"
#include "io/streams/descriptor.hpp"

namespace ispnmf::io {
namespace {

/// Allocates the disk blocks of `path`, if the file system supports that. posix_fallocate would otherwise
/// emulate it with one write per block.
void reserve_space(const std::filesystem::path& path) {
  const FileDescriptor file(path, O_RDWR);
  const off_t size = lseek(file, 0, SEEK_END);
  while (fallocate(file, 0, 0, size) != 0) {
    if (errno == EOPNOTSUPP || errno == ENOSYS || errno == EINVAL) return;
    if (errno != EINTR) throw_system_error("reserve disk space for the file");
  }
}

/// Opens `path` on this process alone, because a collective open that fails on some processes hangs.
std::unique_ptr<FileDescriptor> open_shared_file(const parallel::Communicator& comm,
                                                 const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file >= 0) return std::make_unique<FileDescriptor>(file);
  const std::string cause = std::generic_category().message(errno);
  throw Error(
      std::format("process {} cannot open the file that process 0 created in {} ({}); choose an output "
                  "directory that all "
                  "nodes share",
                  comm.get_rank(), std::filesystem::absolute(path).parent_path().string(), cause));
}

/// A partial HDF5 file that all processes have written and closed. Process 0 owns it.
class PartialHdf5File {
 public:
  /// Collective.
  PartialHdf5File(const parallel::Communicator& comm, const std::filesystem::path& target_path,
                  const Hdf5WritePlan& plan) {
    comm.run_on_root([&] {
      path_ = partial_file_.emplace(target_path).get_path();
      h5::Handle file = h5::create_file(path_);
      plan.create_layout(file);
      file.close_handle();
      reserve_space(path_);
    });
    comm.broadcast_value(path_);
    std::unique_ptr<FileDescriptor> descriptor;
    comm.run_and_propagate_errors([&] { descriptor = open_shared_file(comm, path_); });
    // ROMIO takes the text before a colon for a file system type, and no escape works in all MPI libraries.
    const std::string mpi_path = comm.get_size() > 1 && path_.contains(':')
                                     ? std::format("/proc/self/fd/{}", int{*descriptor})
                                     : path_;
    h5::Handle file;
    comm.run_and_propagate_errors([&] { file = h5::open_file_for_writing(comm, mpi_path); });
    RowWriter writer(file);
    comm.run_and_propagate_errors([&] { plan.write_local_rows(writer); });
    record_ = writer.gather_record(comm);
    comm.run_and_propagate_errors(
        [&] { h5::check_status(H5Fflush(file, H5F_SCOPE_GLOBAL), "flush the file"); });
    comm.run_and_propagate_errors([&] { file.close_handle(); });
  }

  const std::string& get_path() const { return path_; }
  const WriteRecord& get_record() const { return record_; }
  const PartialFile& get_partial_file() const { return partial_file_.value(); }

 private:
  std::optional<PartialFile> partial_file_;
  std::string path_;
  WriteRecord record_;
};

/// Throws an Error if the file system of `path` reports less than `byte_count` bytes of free space.
void check_free_space(const std::filesystem::path& path, Index byte_count) {
  struct statvfs status{};
  if (statvfs(std::filesystem::absolute(path).parent_path().c_str(), &status) == 0 && status.f_blocks > 0 &&
      std::cmp_less(status.f_bfree * status.f_frsize, byte_count))
    throw_system_error(std::format("store {} bytes", byte_count), ENOSPC);
}

[[noreturn]] void throw_write_error(const std::filesystem::path& path, const Error& cause) {
  throw Error(path.string() + " was not written: " + cause.what());
}

}  // namespace

void write_files_atomically(const std::vector<std::filesystem::path>& paths,
                            const FileWriter& write_contents) {
  std::list<PartialFile> partial_files;
  for (const std::filesystem::path& path : paths) {
    std::ofstream output_stream(partial_files.emplace_back(path).get_path(), std::ios::binary);
    write_contents(path, output_stream);
    output_stream.close();
    if (!output_stream) throw_system_error("write " + path.string());
  }
  for (const PartialFile& partial_file : partial_files) partial_file.sync_and_rename();
}

void write_file_atomically(const std::filesystem::path& path, std::string_view bytes) {
  try {
    write_files_atomically(
        {path}, [&](const std::filesystem::path&, std::ostream& output_stream) { output_stream << bytes; });
  } catch (const Error& error) {
    throw_write_error(path, error);
  }
}

bool file_has_contents(const std::filesystem::path& path, std::string_view bytes) {
  std::ifstream input_stream(path, std::ios::binary);
  return input_stream && std::equal(bytes.begin(), bytes.end(), std::istreambuf_iterator<char>(input_stream),
                                    std::istreambuf_iterator<char>());
}

void write_hdf5_atomically(const parallel::Communicator& comm, const std::filesystem::path& path,
                           const Hdf5WritePlan& plan) {
  try {
    const PartialHdf5File file(comm, path, plan);
    (plan.has_checksum ? append_checksum : verify_written_bytes)(comm, file.get_path(), file.get_record());
    comm.run_on_root([&] { file.get_partial_file().sync_and_rename(plan.backup_path); });
  } catch (const Error& error) {
    throw_write_error(path, error);
  }
}

void probe_hdf5_write(const parallel::Communicator& comm, const std::filesystem::path& path,
                      Index byte_count) {
  comm.run_on_root([&] { check_free_space(path, byte_count); });
  // Each process writes one of the last elements, which tests its limit on file sizes.
  const Index element_count = std::max<Index>(byte_count / Index{sizeof(Index)}, comm.get_size());
  const Index element_index = element_count - 1 - comm.get_rank();
  const hid_t type = h5::get_native_type<Index>();
  const PartialHdf5File file(
      comm, path,
      {[&](hid_t probe_file) { h5::create_dataset(probe_file, "probe", type, {element_count}); },
       [&](RowWriter& writer) { writer.write_rows("probe", {element_index, 1}, type, &element_count); }});
  verify_written_bytes(comm, file.get_path(), file.get_record());
}

}  // namespace ispnmf::io
