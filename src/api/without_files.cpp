// Replaces src/api/files in a build without HDF5.

#include "api/command.hpp"

namespace ispnmf::api {

std::unique_ptr<FileBackend> make_file_backend(const parallel::Communicator& /*comm*/) {
  throw InputError("this build of ispnmf has no file support; configure it with -DISPNMF_FILES=ON");
}

void initialize_file_support() {}

std::vector<Command> list_file_commands() {
  return {};
}

}  // namespace ispnmf::api
