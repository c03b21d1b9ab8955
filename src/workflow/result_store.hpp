#pragma once

#include <filesystem>
#include <span>

#include "core/observer.hpp"
#include "workflow/job_identity.hpp"

namespace ispnmf::workflow {

/// The samples of each process. Checkpoint variables cover only the retained samples; a file has rows of
/// zeros for the others.
struct SampleLayout {
  parallel::Partition partition;
  std::span<const Index> retained_indices = {};  ///< relative to the local block
};

/// The newest valid file of an earlier run of the same job.
struct PreviousRun {
  enum class Kind { kNone, kCheckpoint, kResult };

  Kind kind = Kind::kNone;
  std::filesystem::path path;
  ResultHeader header;
  std::vector<std::string> corrupt_paths;  ///< the checkpoints that were skipped
};

/// The result and the checkpoints of one job. Every call is collective.
class ResultStore {
 public:
  virtual ~ResultStore() = default;

  virtual const std::filesystem::path& get_result_path() const = 0;
  virtual const std::filesystem::path& get_checkpoint_path() const = 0;

  /// Returns the header of the newest valid checkpoint, or else of a result that is not to be overwritten. It
  /// is empty if there is neither.
  virtual ResultHeader read_latest_header() const = 0;

  /// Binds the store to a job; this precedes the calls below. Throws an InputError that names the differences
  /// if the files belong to another job.
  virtual PreviousRun find_previous_run(JobIdentity identity, SampleLayout layout) = 0;

  virtual ResultData read_result() = 0;

  /// Throws an Error unless every process can write to a checkpoint or result of `byte_count` bytes.
  virtual void check_writable(Index byte_count) = 0;

  /// Makes the variables that `previous_run` saved available to `restore_variable`.
  virtual void open_state(const PreviousRun& previous_run) = 0;
  virtual bool restore_variable(const CheckpointVariable& variable) = 0;

  /// Discards the saved variables that were not restored: after the first step they are stale.
  virtual void close_state() = 0;

  /// Writes `result` and the variables of `observer` as the checkpoint.
  virtual void write_checkpoint(const ResultData& result, const Observer& observer) = 0;

  /// Writes `result` and the variables of `observer` as the result, then removes the checkpoints.
  virtual void write_result(const ResultData& result, const Observer& observer) = 0;
};

}  // namespace ispnmf::workflow
