#include "api/stored_model.hpp"
#include "api/weights_options.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::api {
namespace {

CommandResult run_classify_command(const CommandContext& context) {
  const auto neighbour_count = get_attribute<Index>(context.options, "voters", 10);
  return visit_model(context, "labels", [&](const auto& model, workflow::ModelMetadata metadata) {
    const JobInput input = get_input_for_model(context, model.options, metadata);
    return context.call.run_task(
        *workflow::make_classify_task(model, std::move(metadata),
                                      get_weights_input(context, model.options, input.options),
                                      neighbour_count),
        input);
  });
}

}  // namespace

Command make_classify_command() {
  const OptionGroup group{
      "Classification",
      {{.name = "voters",
        .type = OptionType::kInteger,
        .value_name = "K",
        .range = {1, 1000},
        .help = "the number of neighbours that vote, weighted by distance (default 10)"}}};
  return {make_job_spec("classify", "label new samples by a model's labelled ones",
                        {{"model"}, {.name = "input", .is_repeated = true}}, {group, make_weights_group()}),
          run_classify_command};
}

}  // namespace ispnmf::api
