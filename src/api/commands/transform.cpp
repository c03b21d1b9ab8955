#include "api/stored_model.hpp"
#include "api/weights_options.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::api {
namespace {

CommandResult run_transform_command(const CommandContext& context) {
  return visit_model(context, {}, [&](const auto& model, workflow::ModelMetadata metadata) {
    const JobInput input = get_input_for_model(context, model.options, metadata);
    return context.call.run_task(
        *workflow::make_transform_task(model, std::move(metadata),
                                       get_weights_input(context, model.options, input.options)),
        input);
  });
}

}  // namespace

Command make_transform_command() {
  return {make_job_spec("transform", "find the coefficients and clusters of new samples",
                        {{"model"}, {.name = "input", .is_repeated = true}}, {make_weights_group()}),
          run_transform_command};
}

}  // namespace ispnmf::api
