#pragma once

#include <memory>
#include <optional>

#include "workflow/result_store.hpp"
#include "workflow/tasks/text_queries.hpp"

namespace ispnmf::api {

/// Selects the data sets of a result to read, by path.
using DatasetFilter = std::function<bool(const std::string& name)>;

/// All file access of the commands that also work in memory. It is the boundary at which a build without HDF5
/// ends. Every call is collective.
class FileBackend {
 public:
  virtual ~FileBackend() = default;

  virtual std::unique_ptr<workflow::DataSource> open_input(const workflow::InputOptions& options) = 0;

  /// Returns the source that joins the inputs of `options`, each of which `open_single_input` opens.
  virtual std::unique_ptr<workflow::DataSource> join_inputs(
      const workflow::InputOptions& options, const workflow::InputOpener& open_single_input) = 0;

  /// Returns, on process 0, every file that `open_input` may read.
  virtual std::vector<std::filesystem::path> list_input_files(const workflow::InputOptions& options) = 0;

  /// Returns, on process 0, the lines of a text file that are not blank.
  virtual std::vector<std::string> read_text_lines(const std::filesystem::path& path) = 0;

  /// Returns the tokenizer of `model`, which must outlive it. Not collective.
  virtual workflow::QueryTokenizer make_query_tokenizer(const workflow::TextModel& model) = 0;

  /// Returns whether `path` is a regular file that HDF5 cannot open.
  virtual bool is_non_hdf5_file(const std::filesystem::path& path) = 0;

  /// Locks `path` for a job. Throws InputError if it is one of `protected_paths`.
  virtual std::unique_ptr<workflow::ResultStore> open_store(
      const std::filesystem::path& path, const std::vector<std::filesystem::path>& protected_paths,
      bool overwrite) = 0;

  virtual workflow::ResultHeader read_header(const std::filesystem::path& path) = 0;

  /// Reads the selected data sets, with the samples partitioned evenly.
  virtual ResultData read_result(const std::filesystem::path& path, const DatasetFilter& is_selected) = 0;
  virtual void write_result(const std::filesystem::path& path, const ResultData& result, bool overwrite) = 0;

  /// Reads /W, which has at most `rank` columns, /feature_names and /component_names from any HDF5 file. Also
  /// reads this process's rows of /H, and /sample_names, if /H has one row per sample.
  virtual ResultData read_initial_factors(const std::filesystem::path& path, Index rank,
                                          const parallel::Partition& sample_partition,
                                          DataType data_type) = 0;
};

/// Throws InputError in a build without file support.
std::unique_ptr<FileBackend> make_file_backend(const parallel::Communicator& comm);

/// Sets up process-wide state for a program. Call it before MPI is initialized.
void initialize_file_support();

}  // namespace ispnmf::api
