#pragma once

#include <string>

#include "ispnmf/execution.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::parallel {

/// Returns true if mpirun, srun or another launcher started this process.
bool has_launcher();

/// Initializes MPI and returns the world communicator. Only a program's `main` calls this.
MPI_Comm initialize_mpi(int& argc, char**& argv);
void finalize_mpi();

/// Terminates every process of `group`.
[[noreturn]] void abort_processes(ProcessGroup group, int exit_code);

/// Returns a private communicator for `group`. Throws InputError if MPI cannot use it. Collective.
Communicator make_communicator(ProcessGroup group);

/// These throw InputError unless every process has the same `value` or `bytes`. Collective.
void check_same_value(const Communicator& comm, const std::string& description, Index value);
void check_same_bytes(const Communicator& comm, const std::string& description, std::string_view bytes);

/// The communicator and the thread count of one call of the public API. The caller's thread count is restored
/// on destruction. Collective.
class LibraryCall {
 public:
  explicit LibraryCall(ProcessGroup group);
  ~LibraryCall();
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;

  const Communicator& get_comm() const { return comm_; }

 private:
  Communicator comm_;
  int caller_thread_count_;
};

}  // namespace ispnmf::parallel
