#include "support/program/program.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <format>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "core/stopwatch.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/initialization.hpp"

namespace ispnmf::test {
namespace {

namespace fs = std::filesystem;
namespace h5 = io::h5;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

fs::path make_temporary_directory() {
  std::string name = fs::temp_directory_path() / "ispnmf-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) std::abort();
  return name;
}

bool poll_until(double timeout_seconds, const std::function<bool()>& is_satisfied) {
  for (const Stopwatch stopwatch; stopwatch.get_elapsed_seconds() < timeout_seconds;
       std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (is_satisfied()) return true;
  }
  return false;
}

int count_occurrences(const std::string& text, const std::string& substring) {
  int count = 0;
  for (auto offset = text.find(substring); offset != std::string::npos;
       offset = text.find(substring, offset + 1))
    ++count;
  return count;
}

std::vector<pid_t> find_child_pids(pid_t parent_pid) {
  std::vector<pid_t> child_pids;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    std::string stat_line;
    std::getline(std::ifstream(entry.path() / "stat"), stat_line);
    // The format of /proc/PID/stat is "pid (name) state parent_pid ...".
    const auto name_end = stat_line.rfind(") ");
    if (name_end == std::string::npos || std::stoi(stat_line.substr(name_end + 4)) != parent_pid) continue;
    const pid_t child_pid = std::stoi(stat_line);
    child_pids.append_range(stat_line.contains("(hydra_pmi_proxy)") ? find_child_pids(child_pid)
                                                                    : std::vector{child_pid});
  }
  return child_pids;
}

}  // namespace

Process::Process(const std::string& command) : pid_(-1), log_directory_(make_temporary_directory()) {
  const std::string script =
      std::format("exec </dev/null >'{0}/out' 2>'{0}/err'; {1}", log_directory_.string(), command);
  const std::array<const char*, 4> argv{"bash", "-c", script.c_str(), nullptr};
  EXPECT_EQ(posix_spawnp(&pid_, "bash", nullptr, nullptr, const_cast<char* const*>(argv.data()), environ), 0);
}

Process::~Process() {
  if (pid_ > 0) {
    for (const pid_t child_pid : list_child_pids()) kill(child_pid, SIGKILL);
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  std::error_code ignored_error;
  fs::remove_all(log_directory_, ignored_error);
}

std::vector<pid_t> Process::list_child_pids() const {
  return find_child_pids(pid_);
}

ProcessResult Process::wait_for_exit() {
  int wait_status = 0;
  if (!poll_until(300, [&] { return waitpid(pid_, &wait_status, WNOHANG) == pid_; })) {
    ADD_FAILURE() << "the command did not exit within the timeout of 300 seconds";
    return {-1, read_file(log_directory_ / "out"), read_file(log_directory_ / "err")};
  }
  pid_ = -1;
  return {WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status),
          read_file(log_directory_ / "out"), read_file(log_directory_ / "err")};
}

std::string build_command_line(const std::string& arguments, int process_count) {
  // By default Open MPI reports a failed job after a one-second delay, and probes network interfaces, which
  // may print warnings. MPICH ignores these variables.
  constexpr const char* kQuietMpiVariables =
      "OMPI_MCA_orte_execute_quiet=1 OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_pml=ob1 "
      "OMPI_MCA_btl=self,vader";
  const std::string launcher =
      process_count > 1 ? std::format("env {} '{}' -np {} ", kQuietMpiVariables, ISPNMF_MPIRUN, process_count)
                        : "";
  return std::format("{}'{}' {}", launcher, ISPNMF_PROGRAM, arguments);
}

ProcessResult run_shell(const std::string& command) {
  return Process(command).wait_for_exit();
}

ProcessResult run_program(const std::string& arguments, int process_count) {
  return run_shell("exec " + build_command_line(arguments, process_count));
}

nlohmann::json run_and_parse_summary(const std::string& arguments, int process_count) {
  const ProcessResult result = run_program(arguments + " --json", process_count);
  EXPECT_EQ(result.exit_code, 0) << arguments << "\n" << result.standard_error;
  return result.parse_json();
}

bool wait_until(const std::function<bool()>& is_satisfied) {
  return poll_until(kIsSanitized ? 300 : 60, is_satisfied);
}

std::string read_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_file(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

void write_dense_matrix(const std::string& path, const Matrix<double>& x,
                        const std::map<std::string, List>& lists) {
  const h5::Handle file = h5::create_file(path);
  h5::write_rows(h5::create_dataset(file, "X", H5T_NATIVE_DOUBLE, {x.rows(), x.cols()}), {0, x.rows()},
                 H5T_NATIVE_DOUBLE, RowMajor(x).data());
  for (const auto& [name, list] : lists) h5::write_list(file, name, list);
}

void write_sparse_matrix(const std::string& path, const std::vector<Index>& shape,
                         const std::vector<Index>& indptr, const std::vector<Index>& indices,
                         const std::vector<double>& data) {
  const h5::Handle file = h5::create_file(path);
  h5::write_attributes(file, "X", {{"encoding-type", "csr_matrix"}, {"shape", shape}});
  h5::write_list(file, "X/indptr", indptr);
  h5::write_list(file, "X/indices", indices);
  h5::write_list(file, "X/data", data);
}

Matrix<double> read_dataset(const std::string& path, const std::string& name) {
  const h5::Handle file = h5::open_file(path);
  const h5::Handle dataset = h5::open_object(file, name);
  const std::vector<Index> shape = h5::get_shape(dataset);
  RowMajor matrix(shape[0], shape.size() > 1 ? shape[1] : 1);
  h5::read_rows(dataset, {0, shape[0]}, H5T_NATIVE_DOUBLE, matrix.data());
  return matrix;
}

Attributes read_object_attributes(const std::string& path, const std::string& object_name) {
  return h5::read_attributes(h5::open_object(h5::open_file(path), object_name));
}

testing::AssertionResult have_identical_results(const std::string& first_path,
                                                const std::string& second_path) {
  const h5::Handle first_file = h5::open_file(first_path);
  const h5::Handle second_file = h5::open_file(second_path);
  if (h5::list_objects(first_file) != h5::list_objects(second_file))
    return testing::AssertionFailure() << "the object names differ";
  for (const std::string& name : h5::list_objects(first_file)) {
    if (h5::is_group(h5::open_object(first_file, name)) || name.ends_with("seconds")) continue;
    if (h5::read_list(h5::open_object(first_file, name)) != h5::read_list(h5::open_object(second_file, name)))
      return testing::AssertionFailure() << "dataset " << name << " differs";
  }
  if (h5::read_attributes(first_file) != h5::read_attributes(second_file))
    return testing::AssertionFailure() << "the root attributes differ";
  return testing::AssertionSuccess();
}

std::string find_data_file(const std::string& name) {
  const char* directory = std::getenv("ISPNMF_DATA");
  const std::string path = std::format("{}/{}", directory != nullptr ? directory : "", name);
  return std::filesystem::exists(path) ? path : "";
}

void ProgramTest::SetUp() {
  static const io::Hdf5Scope hdf5_scope;
  directory_ = make_temporary_directory();
  fs::current_path(directory_);
}

void ProgramTest::TearDown() {
  fs::current_path(directory_.parent_path());
  fs::remove_all(directory_);
}

std::map<std::string, std::string> ProgramTest::read_directory_files() {
  std::map<std::string, std::string> file_contents;
  for (const fs::directory_entry& entry : fs::directory_iterator(".")) {
    file_contents[entry.path().filename()] = entry.is_regular_file() ? read_file(entry) : "";
  }
  return file_contents;
}

void ProgramTest::expect_input_error(const std::string& arguments,
                                     const std::vector<std::string>& expected_substrings, int process_count) {
  SCOPED_TRACE(arguments);
  const auto initial_files = read_directory_files();
  // Wrap each process in a shell that prints its exit code.
  std::string command = build_command_line(arguments, process_count);
  command.insert(command.find("'" ISPNMF_PROGRAM), R"(sh -c '"$0" "$@"; echo "[exit $?]" >&2' )");
  const ProcessResult result = run_shell(command);
  EXPECT_EQ(count_occurrences(result.standard_error, "[exit 2]"), process_count) << result.standard_error;
  EXPECT_EQ(count_occurrences(result.standard_error, "\n"), 1 + process_count) << result.standard_error;
  for (const std::string& substring : expected_substrings)
    EXPECT_THAT(result.standard_error, HasSubstr(substring));
  EXPECT_TRUE(read_directory_files() == initial_files) << "the command modified the working directory";
}

}  // namespace ispnmf::test
