#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "io/hdf5/hdf5.hpp"
#include "workflow/result_store.hpp"

/// The file format of results and checkpoints: named arrays in global sample order, attributes, and a
/// checksum.
namespace ispnmf::io {

/// The group that holds a computation's checkpoint variables.
inline constexpr std::string_view kStatePrefix = "model/state/";

/// Writes `result`, whose partitioned arrays cover the local block, and `state`, whose partitioned arrays
/// cover its retained samples. If `backup_path` is given, the file at `path` is moved there. Collective.
void write_archive(const parallel::Communicator& comm, const std::filesystem::path& path,
                   const ResultData& result, const std::map<std::string, NumericArray>& state,
                   const workflow::SampleLayout& layout, const std::filesystem::path& backup_path = {});

/// Returns the sample partition of a caller's `result`. Throws InputError if `result` has no root attributes
/// of ispnmf, or if its arrays disagree about the samples. Collective.
parallel::Partition validate_result(const parallel::Communicator& comm, const ResultData& result);

/// Returns an empty header for a file that is missing or not an archive. Throws InputError for an archive of
/// a newer format version. Collective.
workflow::ResultHeader read_header(const parallel::Communicator& comm, const std::filesystem::path& path);

/// Like `read_header`, but throws InputError unless the file is an archive.
workflow::ResultHeader read_result_header(const parallel::Communicator& comm,
                                          const std::filesystem::path& path);

/// Restores checkpoint variables from an archive. Every call is collective.
class StateReader {
 public:
  StateReader(const parallel::Communicator& comm, const std::filesystem::path& path,
              workflow::SampleLayout layout);

  /// Sets `variable` and returns true if the archive has its name and it was not restored before.
  bool restore_variable(const CheckpointVariable& variable);

 private:
  const parallel::Communicator& comm_;
  std::filesystem::path path_;
  workflow::SampleLayout layout_;
  std::map<std::string, std::vector<Index>> unrestored_shapes_;
  h5::Handle file_;
};

}  // namespace ispnmf::io
