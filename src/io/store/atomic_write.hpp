#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string_view>
#include <vector>

#include "io/store/row_writer.hpp"

namespace ispnmf::io {

using FileWriter = std::function<void(const std::filesystem::path& path, std::ostream& output_stream)>;

/// Writes all `paths` as partial files before it renames any of them. Not collective.
void write_files_atomically(const std::vector<std::filesystem::path>& paths,
                            const FileWriter& write_contents);

/// Writes `bytes` to a partial file and renames it to `path`. Not collective.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

/// Returns whether `path` is readable and its contents equal `bytes`.
bool file_has_contents(const std::filesystem::path& path, std::string_view bytes);

struct Hdf5WritePlan {
  /// Runs on process 0: creates all objects and writes the lists and attributes.
  std::function<void(hid_t file)> create_layout;
  /// Runs on every process: writes its rows, without communication.
  std::function<void(RowWriter& writer)> write_local_rows;
  bool has_checksum = false;
  std::filesystem::path backup_path = {};
};

/// Writes the HDF5 file `path` atomically. Disk space is reserved first and the rows are written
/// independently, because a collective write on a full disk can hang, or corrupt the file and report success.
/// The file is renamed only after the rows have been read back and verified. Collective.
void write_hdf5_atomically(const parallel::Communicator& comm, const std::filesystem::path& path,
                           const Hdf5WritePlan& plan);

/// Throws an Error unless every process can write to a file of `byte_count` bytes that would replace `path`.
/// Leaves no file. Collective.
void probe_hdf5_write(const parallel::Communicator& comm, const std::filesystem::path& path,
                      Index byte_count);

}  // namespace ispnmf::io
