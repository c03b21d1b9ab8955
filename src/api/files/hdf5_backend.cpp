#include "api/file_backend.hpp"
#include "core/error_context.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/initialization.hpp"
#include "io/input.hpp"
#include "io/loading/joined_source.hpp"
#include "io/store/file_result_store.hpp"
#include "io/store/file_visibility.hpp"
#include "io/store/integrity.hpp"
#include "io/store/result_reader.hpp"
#include "io/streams/text.hpp"
#include "text/stored_vocabulary.hpp"

namespace ispnmf::api {
namespace {

class Hdf5Backend final : public FileBackend {
 public:
  explicit Hdf5Backend(const parallel::Communicator& comm) : comm_(comm) {}

  std::unique_ptr<workflow::DataSource> open_input(const workflow::InputOptions& options) override {
    io::wait_for_same_file(comm_, options.path);
    if (io::read_header(comm_, options.path).is_archive()) verify_result(options.path);
    return io::open_input(comm_, options);
  }

  std::unique_ptr<workflow::DataSource> join_inputs(const workflow::InputOptions& options,
                                                    const workflow::InputOpener& open_single_input) override {
    return io::join_inputs(comm_, options, open_single_input);
  }

  std::vector<std::filesystem::path> list_input_files(const workflow::InputOptions& options) override {
    return comm_.is_root() ? io::list_input_files(options) : std::vector<std::filesystem::path>();
  }

  std::vector<std::string> read_text_lines(const std::filesystem::path& path) override {
    std::vector<std::string> lines;
    const auto read_lines = [&] {
      io::TextReader reader(path);
      while (const std::optional<std::string_view> line = reader.read_next_line()) {
        if (!trim_whitespace(*line).empty())
          lines.push_back(io::validate_utf8(std::string(trim_whitespace(*line)), reader.get_line_number()));
      }
    };
    run_with_error_context<InputError>(path.string(), [&] { comm_.run_on_root(read_lines); });
    return lines;
  }

  workflow::QueryTokenizer make_query_tokenizer(const workflow::TextModel& model) override {
    return std::bind_front(text::count_model_terms, std::cref(model));
  }

  bool is_non_hdf5_file(const std::filesystem::path& path) override {
    bool is_other_format = false;
    try {
      std::error_code ignored_error;
      if (comm_.is_root() && std::filesystem::is_regular_file(path, ignored_error)) io::h5::open_file(path);
    } catch (const Error& error) {
      is_other_format = !std::string_view(error.what()).contains("truncated");
    }
    return comm_.reduce_any(is_other_format);
  }

  std::unique_ptr<workflow::ResultStore> open_store(const std::filesystem::path& path,
                                                    const std::vector<std::filesystem::path>& protected_paths,
                                                    bool overwrite) override {
    return std::make_unique<io::FileResultStore>(comm_, path, protected_paths, overwrite);
  }

  workflow::ResultHeader read_header(const std::filesystem::path& path) override {
    verify_result(path);
    return io::read_header(comm_, path);
  }

  ResultData read_result(const std::filesystem::path& path, const DatasetFilter& is_selected) override {
    verify_result(path);
    return io::read_result(comm_, path, is_selected);
  }

  void write_result(const std::filesystem::path& path, const ResultData& result, bool overwrite) override {
    const workflow::SampleLayout layout{io::validate_result(comm_, result)};
    const io::OutputLock lock(comm_, path, {});
    lock.check_output_absent(overwrite);
    io::write_archive(comm_, path, result, {}, layout);
  }

  ResultData read_initial_factors(const std::filesystem::path& path, Index rank,
                                  const parallel::Partition& sample_partition, DataType data_type) override {
    verify_result(path);
    return io::read_initial_factors(comm_, path, rank, sample_partition, data_type);
  }

 private:
  /// Verifies the checksum of `path`, once for consecutive reads.
  void verify_result(const std::filesystem::path& path) {
    if (path != verified_path_) io::verify_result_integrity(comm_, path);
    verified_path_ = path;
  }

  io::Hdf5Scope hdf5_scope_;
  const parallel::Communicator& comm_;
  std::filesystem::path verified_path_;
};

}  // namespace

std::unique_ptr<FileBackend> make_file_backend(const parallel::Communicator& comm) {
  return std::make_unique<Hdf5Backend>(comm);
}

void initialize_file_support() {
  io::initialize_hdf5();
}

}  // namespace ispnmf::api
