// A library for LD_PRELOAD that injects the fault of a cluster that the variable ISPNMF_FAULT names.

#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace {

bool has_value(const char* variable_name, std::string_view expected_value) {
  const char* value = std::getenv(variable_name);
  return value != nullptr && value == expected_value;
}

bool is_fault_enabled(std::string_view name) {
  return has_value("ISPNMF_FAULT", name);
}

/// The variable ISPNMF_FAULT_RANK selects the process.
bool is_fault_enabled_on_rank(std::string_view name) {
  const char* rank = std::getenv("ISPNMF_FAULT_RANK");
  return is_fault_enabled(name) && rank != nullptr &&
         (has_value("OMPI_COMM_WORLD_RANK", rank) || has_value("PMI_RANK", rank));
}

template <class Function>
Function* find_original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int open_with_faults(std::string path, int flags, va_list arguments) {
  const auto open_file = find_original<int(const char*, int, ...)>("open");
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(arguments, mode_t) : 0;
  // As on an NFS client, a name keeps resolving to the first file that had it.
  if (path.ends_with(".partial") && is_fault_enabled_on_rank("cached_partial_name")) {
    static std::map<std::string, int> cached_files;
    if (!cached_files.contains(path)) cached_files[path] = open_file(path.c_str(), O_RDONLY);
    path = "/proc/self/fd/" + std::to_string(cached_files[path]);
  }
  // For one second, the name of the checkpoint resolves to its predecessor.
  if (path.ends_with(".ckpt") && is_fault_enabled_on_rank("cached_checkpoint_name")) {
    static const auto expiry_time = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    if (std::chrono::steady_clock::now() < expiry_time) path += ".prev";
  }
  return open_file(path.c_str(), flags, mode);
}

/// Emulates HDF5 1.10's limit of 2 GiB with one of 16 MiB. HDF5 transfers elements of the type MPI_BYTE.
bool exceeds_transfer_limit(int byte_count) {
  return is_fault_enabled("transfer_limit") && byte_count > 16 << 20;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const int file = open_with_faults(path, flags, arguments);
  va_end(arguments);
  return file;
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));

/// On another node, flock excludes no process of this one, and the kernel has another boot ID.
int flock(int file, int operation) noexcept {
  return is_fault_enabled("other_node") ? 0 : find_original<int(int, int)>("flock")(file, operation);
}

FILE* fopen(const char* path, const char* mode) {
  if (is_fault_enabled("other_node") && std::string_view(path).ends_with("/boot_id"))
    path = "/proc/sys/kernel/random/uuid";
  return find_original<FILE*(const char*, const char*)>("fopen")(path, mode);
}

FILE* fopen64(const char* path, const char* mode) __attribute__((alias("fopen")));

int MPI_Init_thread(int* argc, char*** argv, int required_level, int* provided_level) {
  if (is_fault_enabled("mpi_init_exits")) _exit(99);
  return find_original<decltype(MPI_Init_thread)>("MPI_Init_thread")(argc, argv, required_level,
                                                                     provided_level);
}

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void* data, int count, MPI_Datatype type,
                      MPI_Status* status) {
  if (exceeds_transfer_limit(count)) return MPI_ERR_COUNT;
  const bool is_lost = is_fault_enabled_on_rank("all_writes_lost") ||
                       (is_fault_enabled_on_rank("large_writes_lost") && count > 1000);
  const std::vector<char> zeros(is_lost ? count : 0);
  return find_original<decltype(MPI_File_write_at)>("MPI_File_write_at")(
      file, offset, is_lost ? zeros.data() : data, count, type, status);
}

int MPI_File_read_at(MPI_File file, MPI_Offset offset, void* data, int count, MPI_Datatype type,
                     MPI_Status* status) {
  if (exceeds_transfer_limit(count)) return MPI_ERR_COUNT;
  return find_original<decltype(MPI_File_read_at)>("MPI_File_read_at")(file, offset, data, count, type,
                                                                       status);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
