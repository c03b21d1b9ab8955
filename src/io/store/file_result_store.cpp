#include "io/store/file_result_store.hpp"

#include <format>

#include "io/store/atomic_write.hpp"
#include "io/store/checksum.hpp"
#include "io/store/integrity.hpp"
#include "io/store/result_reader.hpp"

namespace ispnmf::io {

using workflow::PreviousRun;

FileResultStore::FileResultStore(const parallel::Communicator& comm, std::filesystem::path result_path,
                                 const std::vector<std::filesystem::path>& protected_paths, bool overwrite)
    : comm_(comm),
      result_path_(std::move(result_path)),
      checkpoint_path_(result_path_.string() + ".ckpt"),
      backup_path_(result_path_.string() + ".ckpt.prev"),
      graph_path_(result_path_.string() + ".ckpt.graph"),
      can_overwrite_(overwrite),
      lock_(comm, result_path_, protected_paths, {checkpoint_path_, backup_path_, graph_path_}) {
  if (lock_.has_existing_output() && !overwrite) {
    verify_result_integrity(comm, result_path_, "pass --overwrite to recompute it");
    result_header_ = read_header(comm, result_path_);
  }
  if (get_attribute<std::string>(result_header_.root, "kind") != "result")
    lock_.check_output_absent(overwrite);
}

bool FileResultStore::is_existing_file(const std::filesystem::path& path) const {
  std::error_code ignored_error;
  return comm_.reduce_any(comm_.is_root() && std::filesystem::exists(path, ignored_error));
}

bool FileResultStore::is_same_job(const std::filesystem::path& path,
                                  const workflow::ResultHeader& header) const {
  const std::string differences = identity_.describe_differences(header);
  if (differences.empty() || can_overwrite_) return differences.empty();
  throw InputError(
      std::format("{} belongs to another job: {}. Choose another output with -o, or pass --overwrite",
                  path.string(), differences));
}

workflow::ResultHeader FileResultStore::read_latest_header() const {
  for (const std::filesystem::path& path : {checkpoint_path_, backup_path_}) {
    if (is_existing_file(path) && has_valid_checksum(comm_, path)) return read_header(comm_, path);
  }
  return result_header_;
}

PreviousRun FileResultStore::find_previous_run(workflow::JobIdentity identity,
                                               workflow::SampleLayout layout) {
  identity_ = std::move(identity);
  layout_ = std::move(layout);
  PreviousRun previous_run;
  if (result_header_.is_archive() && is_same_job(result_path_, result_header_))
    previous_run = {PreviousRun::Kind::kResult, result_path_, result_header_, {}};
  for (const std::filesystem::path& path : {checkpoint_path_, backup_path_}) {
    if (!is_existing_file(path)) continue;
    if (!has_valid_checksum(comm_, path)) {
      previous_run.corrupt_paths.push_back(path);
    } else if (workflow::ResultHeader header = read_header(comm_, path); is_same_job(path, header)) {
      is_checkpoint_valid_ = path == checkpoint_path_;
      return {PreviousRun::Kind::kCheckpoint, path, std::move(header), std::move(previous_run.corrupt_paths)};
    }
  }
  return previous_run;
}

ResultData FileResultStore::read_result() {
  return io::read_result(
      comm_, result_path_, [](const std::string& /*name*/) { return true; }, layout_.partition);
}

void FileResultStore::check_writable(Index byte_count) {
  // graph_path_ is the longest of the job's file names.
  run_with_error_context<Error>("cannot write " + result_path_.string(),
                                [&] { probe_hdf5_write(comm_, graph_path_, byte_count); });
}

void FileResultStore::open_state(const PreviousRun& previous_run) {
  if (previous_run.kind == PreviousRun::Kind::kResult && !has_valid_checksum(comm_, result_path_)) {
    throw InputError(
        result_path_.string() +
        " has changed since it was written, so it cannot be continued; pass --overwrite to recompute it");
  }
  state_readers_.emplace_back(comm_, previous_run.path, layout_);
  // Without a valid graph file, the job recomputes the same graph.
  is_graph_written_ = is_existing_file(graph_path_) && has_valid_checksum(comm_, graph_path_) &&
                      identity_.describe_differences(read_header(comm_, graph_path_)).empty();
  if (is_graph_written_) state_readers_.emplace_back(comm_, graph_path_, layout_);
}

bool FileResultStore::restore_variable(const CheckpointVariable& variable) {
  return std::ranges::any_of(state_readers_,
                             [&](StateReader& reader) { return reader.restore_variable(variable); });
}

void FileResultStore::write_checkpoint(const ResultData& result, const Observer& observer) {
  lock_.renew_lock(comm_);
  // The graph is written first: until it is on disk, the last checkpoint may hold the search that produces
  // it.
  const auto graph_state = collect_state(observer, CheckpointScope::Kind::kWriteOnce);
  if (!is_graph_written_ && !graph_state.empty()) {
    ResultData graph;
    identity_.add_to_result("graph", graph);
    write_archive(comm_, graph_path_, graph, graph_state, layout_);
    is_graph_written_ = true;
  }
  // Only a valid checkpoint may replace the backup.
  write_archive(comm_, checkpoint_path_, result, collect_state(observer, CheckpointScope::Kind::kMutable),
                layout_, is_checkpoint_valid_ ? backup_path_ : std::filesystem::path());
  is_checkpoint_valid_ = true;
}

void FileResultStore::write_result(const ResultData& result, const Observer& observer) {
  close_state();
  lock_.renew_lock(comm_);
  write_archive(comm_, result_path_, result, collect_state(observer, CheckpointScope::Kind::kMutable),
                layout_);
  comm_.run_on_root([&] {
    for (const std::filesystem::path& path : {backup_path_, graph_path_, checkpoint_path_})
      unlink(path.c_str());
  });
}

}  // namespace ispnmf::io
