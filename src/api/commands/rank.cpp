#include "api/presets.hpp"
#include "api/stored_model.hpp"
#include "api/weights_options.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::api {
namespace {

CommandResult run_rank_command(const CommandContext& context) {
  const analysis::SweepOptions options = analysis::get_rank_option_table().parse_options(context.options);
  const JobInput input = get_input_for_model(context, options.fit);
  const workflow::WeightsInput weights = get_weights_input(context, options.fit, input.options);
  return dispatch_precision(context.options, [&]<class T> {
    return context.call.run_task(*workflow::make_rank_task<T>(options, weights), input);
  });
}

}  // namespace

Command make_rank_command() {
  std::vector<OptionGroup> groups = analysis::get_rank_option_table().get_groups();
  groups.front().options.insert(groups.front().options.begin(), make_preset_option());
  groups.back().options.push_back(make_precision_option());
  groups.push_back(make_weights_group());
  return {make_job_spec("rank", "choose the number of components, and find their consensus",
                        {{.name = "input", .is_repeated = true}}, groups),
          run_rank_command};
}

}  // namespace ispnmf::api
