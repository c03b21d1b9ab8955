#include "api/command.hpp"
#include "models/subspace/options.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::api {
namespace {

CommandResult run_subspace_command(const CommandContext& context) {
  const SubspaceOptions options = subspace::get_subspace_option_table().parse_options(context.options);
  return dispatch_precision(context.options, [&]<class T> {
    return context.call.run_task(*workflow::make_subspace_task<T>(options), context.get_input());
  });
}

}  // namespace

Command make_subspace_command() {
  std::vector<OptionGroup> groups = subspace::get_subspace_option_table().get_groups();
  groups.back().options.push_back(make_precision_option());
  return {make_job_spec("subspace", "cluster samples by their subspaces, and score outliers", {{"input"}},
                        groups),
          run_subspace_command};
}

}  // namespace ispnmf::api
