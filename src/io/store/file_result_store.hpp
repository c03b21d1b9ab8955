#pragma once

#include <list>

#include "io/store/archive.hpp"
#include "io/store/output_lock.hpp"

namespace ispnmf::io {

/// A job's result OUT, its checkpoints OUT.ckpt and OUT.ckpt.prev, and their write-once part OUT.ckpt.graph.
class FileResultStore final : public workflow::ResultStore {
 public:
  /// Locks `result_path`. Rejects a file there that no job wrote, unless `overwrite`. Collective.
  FileResultStore(const parallel::Communicator& comm, std::filesystem::path result_path,
                  const std::vector<std::filesystem::path>& protected_paths, bool overwrite);

  const std::filesystem::path& get_result_path() const override { return result_path_; }
  const std::filesystem::path& get_checkpoint_path() const override { return checkpoint_path_; }
  workflow::ResultHeader read_latest_header() const override;
  workflow::PreviousRun find_previous_run(workflow::JobIdentity identity,
                                          workflow::SampleLayout layout) override;
  ResultData read_result() override;
  void check_writable(Index byte_count) override;
  void open_state(const workflow::PreviousRun& previous_run) override;
  bool restore_variable(const CheckpointVariable& variable) override;
  void close_state() override { state_readers_.clear(); }
  void write_checkpoint(const ResultData& result, const Observer& observer) override;
  void write_result(const ResultData& result, const Observer& observer) override;

 private:
  /// Returns true if `header` is of this job. Otherwise throws InputError, unless the file may be
  /// overwritten.
  bool is_same_job(const std::filesystem::path& path, const workflow::ResultHeader& header) const;
  bool is_existing_file(const std::filesystem::path& path) const;

  const parallel::Communicator& comm_;
  std::filesystem::path result_path_;
  std::filesystem::path checkpoint_path_;
  std::filesystem::path backup_path_;
  std::filesystem::path graph_path_;
  bool can_overwrite_;
  OutputLock lock_;
  workflow::ResultHeader result_header_;
  workflow::JobIdentity identity_;
  workflow::SampleLayout layout_;
  std::list<StateReader> state_readers_;
  bool is_checkpoint_valid_ = false;
  bool is_graph_written_ = false;
};

}  // namespace ispnmf::io
