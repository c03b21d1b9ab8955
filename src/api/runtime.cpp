#include "ispnmf/runtime.hpp"

#include "api/file_backend.hpp"
#include "kernels/kernels.hpp"
#include "parallel/runtime.hpp"

namespace ispnmf {
inline namespace exported {

Runtime::Runtime(int& argc, char**& argv) {
  api::initialize_file_support();
  if (!parallel::has_launcher()) return;
  process_group_ = parallel::initialize_mpi(argc, argv);
  is_root_ = parallel::Communicator(*process_group_).is_root();
}

Runtime::~Runtime() {
  if (process_group_) parallel::finalize_mpi();
}

std::string Runtime::broadcast_from_root(const std::function<std::string()>& produce_string) const {
  const parallel::Communicator comm = parallel::make_communicator(process_group_);
  std::string string;
  comm.run_on_root([&] { string = produce_string(); });
  comm.broadcast_value(string);
  return string;
}

void Runtime::select_instruction_set(const std::string& name) const {
  parallel::make_communicator(process_group_).run_and_propagate_errors([&] {
    kernels::select_instruction_set(name);
  });
}

void Runtime::abort_job(int exit_code) const {
  parallel::abort_processes(process_group_, exit_code);
}

std::string_view get_version() {
  return ISPNMF_VERSION;
}

}  // namespace exported
}  // namespace ispnmf
