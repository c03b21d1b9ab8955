#include "parallel/runtime.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "ispnmf/error.hpp"
#include "parallel/environment.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::parallel {
namespace {

bool has_variable(const char* name) {
  return std::getenv(name) != nullptr;
}

/// Returns true for a command of the shell that `srun --pty` or `salloc` started. The step's other tasks do
/// not run that command. The tasks of a nested srun inherit SLURM_PTY_PORT, but have no terminal.
bool is_interactive_slurm_command() {
  if (!has_variable("SLURM_PTY_PORT") || get_environment_count("SLURM_TASK_PID") == getpid()) return false;
  const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
  if (terminal >= 0) close(terminal);
  return terminal >= 0;
}

}  // namespace

bool has_launcher() {
  // Open MPI, Hydra (MPICH, Intel MPI, MVAPICH), MVAPICH's mpirun_rsh, and Cray's PALS and ALPS.
  constexpr std::array kLauncherVariables{"OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS", "PMI_ID",
                                          "MV2_COMM_WORLD_RANK",  "PALS_RANKID",     "ALPS_APP_PE"};
  if (std::ranges::any_of(kLauncherVariables, has_variable)) return true;
  if (!has_variable("SLURM_STEP_ID")) return has_variable("PMIX_RANK") || has_variable("PMI_RANK");

  // A Slurm step sets the PMI variables even for a shell, and may contain another launcher's processes.
  const Index task_count = get_environment_count("SLURM_STEP_NUM_TASKS").value_or(1);
  const char* pmix_namespace = std::getenv("PMIX_NAMESPACE");
  if ((pmix_namespace != nullptr && !std::string_view(pmix_namespace).starts_with("slurm.")) ||
      get_environment_count("PMI_SIZE") > task_count)
    return true;
  return task_count > 1 && !is_interactive_slurm_command();
}

MPI_Comm initialize_mpi(int& argc, char**& argv) {
  // No shared file pointers are used. On every open, Open MPI's components for them take a named semaphore,
  // which a killed process can leave locked, or create files in the user's directory. One component must
  // load, and at this priority it is never selected.
  setenv("OMPI_MCA_sharedfp", "sm", /*replace=*/0);
  setenv("OMPI_MCA_sharedfp_sm_priority", "-1", /*replace=*/0);
  int thread_level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
  return MPI_COMM_WORLD;
}

void finalize_mpi() {
  MPI_Finalize();
}

void abort_processes(ProcessGroup group, int exit_code) {
  int process_count = 1;
  if (group) MPI_Comm_size(*group, &process_count);
  if (group && process_count > 1) MPI_Abort(*group, exit_code);
  std::_Exit(exit_code);
}

Communicator make_communicator(ProcessGroup group) {
  if (!group) return {};
  // MPI would abort the caller's program in each of these cases.
  int is_initialized = 0;
  int is_finalized = 0;
  MPI_Initialized(&is_initialized);
  MPI_Finalized(&is_finalized);
  if (is_initialized == 0 || is_finalized != 0) {
    throw InputError(
        "MPI is not running; call ispnmf between MPI_Init_thread and MPI_Finalize, or pass ispnmf::kSerial");
  }
  if (*group == MPI_COMM_NULL)
    throw InputError("the communicator is MPI_COMM_NULL; only its members call ispnmf");
  int is_intercommunicator = 0;
  MPI_Comm_test_inter(*group, &is_intercommunicator);
  if (is_intercommunicator != 0)
    throw InputError("the communicator is an intercommunicator; pass the result of MPI_Intercomm_merge");
  return Communicator(*group);
}

void check_same_value(const Communicator& comm, const std::string& description, Index value) {
  if (comm.reduce_any(comm.reduce_max(value) != value))
    throw InputError("every process must pass the same " + description);
}

void check_same_bytes(const Communicator& comm, const std::string& description, std::string_view bytes) {
  check_same_value(comm, description, static_cast<Index>(std::hash<std::string_view>()(bytes)));
}

LibraryCall::LibraryCall(ProcessGroup group)
    : comm_(make_communicator(group)), caller_thread_count_(get_thread_count()) {
  set_thread_count(get_default_thread_count(comm_));
}

LibraryCall::~LibraryCall() {
  set_thread_count(caller_thread_count_);
}

}  // namespace ispnmf::parallel
