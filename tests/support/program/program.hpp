#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/dense.hpp"
#include "core/lists.hpp"

namespace ispnmf::test {

using testing::HasSubstr;

/// AddressSanitizer reserves terabytes of address space and quarantines freed memory, so memory limits cannot
/// be tested with it.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

struct ProcessResult {
  int exit_code = 0;  ///< 128 + the signal number if a signal terminated the process
  std::string standard_output;
  std::string standard_error;

  nlohmann::json parse_json() const { return nlohmann::json::parse(standard_output); }
};

/// A shell command that runs in the background.
class Process {
 public:
  explicit Process(const std::string& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t get_pid() const { return pid_; }

  /// Returns the PIDs of the child processes, such as the ranks that mpirun started. MPICH's proxy is
  /// replaced by its children.
  std::vector<pid_t> list_child_pids() const;

  /// Waits for the command to exit, and fails the test after a timeout of 300 seconds.
  ProcessResult wait_for_exit();

 private:
  pid_t pid_;
  std::filesystem::path log_directory_;
};

/// Returns the shell command that runs the program with `arguments`, under mpirun if `process_count` > 1.
std::string build_command_line(const std::string& arguments, int process_count = 1);

ProcessResult run_shell(const std::string& command);
ProcessResult run_program(const std::string& arguments, int process_count = 1);

/// Runs a command that must succeed, and returns its JSON summary.
nlohmann::json run_and_parse_summary(const std::string& arguments, int process_count = 1);

/// Polls `is_satisfied` until it returns true. Returns false after a timeout of 60 seconds, or 300 with
/// sanitizers.
bool wait_until(const std::function<bool()>& is_satisfied);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& bytes);

/// Writes `x`, which has one row per sample, to `path` in the native HDF5 layout.
void write_dense_matrix(const std::string& path, const Matrix<double>& x,
                        const std::map<std::string, List>& lists = {});
void write_sparse_matrix(const std::string& path, const std::vector<Index>& shape,
                         const std::vector<Index>& indptr, const std::vector<Index>& indices,
                         const std::vector<double>& data);

/// Reads the HDF5 dataset `name` with its stored shape. A one-dimensional dataset is returned as one column.
Matrix<double> read_dataset(const std::string& path, const std::string& name);
Attributes read_object_attributes(const std::string& path, const std::string& object_name = "/");

/// Succeeds if two result files have identical root attributes and datasets, excluding the timing datasets.
testing::AssertionResult have_identical_results(const std::string& first_path,
                                                const std::string& second_path);

/// Declares `variable` as the path of the file `name` in the directory $ISPNMF_DATA, and skips the test if
/// the file does not exist.
#define ISPNMF_NEEDS_DATA(variable, name)            \
  const std::string variable = find_data_file(name); \
  if ((variable).empty()) GTEST_SKIP() << "ISPNMF_DATA does not contain " << (name)

/// Returns the path of the file `name` in $ISPNMF_DATA, or an empty string if it does not exist.
std::string find_data_file(const std::string& name);

/// A fixture that runs each test in a new temporary working directory.
class ProgramTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Expects exit code 2 from every process, one error message that contains all `expected_substrings`, and
  /// no modified file.
  static void expect_input_error(const std::string& arguments,
                                 const std::vector<std::string>& expected_substrings, int process_count = 1);

  /// Returns the contents of each file in the working directory, indexed by file name.
  static std::map<std::string, std::string> read_directory_files();

 private:
  std::filesystem::path directory_;
};

}  // namespace ispnmf::test
