#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ispnmf/execution.hpp"

/// Process-wide state, which a program's `main` owns. No other call of the library changes it.
namespace ispnmf {
inline namespace exported {

/// Initializes MPI if a launcher such as mpirun or srun started the process, and finalizes it on destruction.
class Runtime {
 public:
  Runtime(int& argc, char**& argv);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Returns MPI_COMM_WORLD, or kSerial without a launcher.
  ProcessGroup get_process_group() const { return process_group_; }
  bool is_root() const { return is_root_; }

  /// Runs `produce_string` on process 0, and returns its result, or throws its error, on all. Collective.
  std::string broadcast_from_root(const std::function<std::string()>& produce_string) const;

  /// Selects the instruction set of the kernels by name, such as "avx2", or "auto". Collective.
  void select_instruction_set(const std::string& name) const;

  /// Terminates every process, after a failure that only this process has seen.
  [[noreturn]] void abort_job(int exit_code) const;

 private:
  ProcessGroup process_group_;
  bool is_root_ = true;
};

std::string_view get_version();

}  // namespace exported
}  // namespace ispnmf
