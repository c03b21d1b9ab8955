#include <format>

#include "api/basis_table.hpp"
#include "api/presets.hpp"
#include "api/stored_model.hpp"
#include "api/weights_options.hpp"
#include "models/fit_options.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::api {
namespace {

/// Returns the request's options, with the defaults that follow from `basis_table`, the table of "init".
FitOptions parse_fit_options(const CommandContext& context, const std::optional<ResultData>& basis_table,
                             bool is_weighted) {
  Attributes values = context.options;
  const Index column_count = basis_table ? basis_table.value().arrays.at("W").column_count : 0;
  const bool is_refit = basis_table && context.get_string("fix-w") == "all";
  if (basis_table) values.emplace("rank", column_count);
  if (is_refit) values.emplace("model", "nmf");
  if (!values.contains("rank")) throw OptionError("rank", "is missing");
  FitOptions options = models::get_fit_option_table().parse_options(values);
  if (column_count > options.rank) {
    throw OptionError("rank", std::format("is {}, but --init {} has {} columns; omit -r to use them all",
                                          options.rank, context.get_string("init"), column_count));
  }
  // With W fixed, block pivoting solves the non-negative least squares problem exactly.
  if (is_refit && column_count == options.rank && options.solver.empty() && !is_weighted &&
      options.loss == kFrobenius &&
      models::list_active_variants(options) == std::vector<std::string>{"fix-w"} &&
      !models::has_graph(options))
    options.solver = "anls";
  return options;
}

/// Sets up the option "init" if it names a file. `basis_table` is its contents if it is a table.
template <class T>
void add_initial_factors_source(const CommandContext& context, const FitOptions& options,
                                const std::optional<ResultData>& basis_table,
                                workflow::FitInputs<T>& inputs) {
  if (options.init != Init::kGiven) return;
  inputs.init_path = context.get_string("init");
  inputs.fixes_all_columns = context.get_string("fix-w") == "all";
  context.call.protect_path(inputs.init_path);
  inputs.read_initial_factors = [&context, &basis_table, path = inputs.init_path,
                                 rank = options.rank](const parallel::Partition& sample_partition) {
    if (basis_table) return basis_table.value();
    return context.call.get_files().read_initial_factors(path, rank, sample_partition, get_data_type<T>());
  };
}

CommandResult run_fit_command(const CommandContext& context) {
  // The declared range includes 0 because FitOptions and stored results use it for "no clustering".
  if (get_attribute<Index>(context.options, "clusters", 1) == 0)
    throw OptionError("clusters", "must be auto or an integer of at least 1, not '0'");
  std::optional<ResultData> basis_table;
  if (models::get_fit_option_table().parse_options(context.options).init == Init::kGiven) {
    basis_table = read_basis_table(context.call, context.get_string("init"),
                                   "--init takes a result, or a table with one column per component");
  }
  const bool is_weighted = context.options.contains("weights") || context.options.contains("uncertainties");
  const FitOptions options = parse_fit_options(context, basis_table, is_weighted);
  models::validate_fit_options(options, is_weighted);
  const JobInput input = get_input_for_model(context, options);
  if (models::needs_labels(options) && input.matrix == nullptr && input.options.labels.empty())
    throw OptionError("fisher", "requires --labels");
  return dispatch_precision(context.options, [&]<class T> {
    workflow::FitInputs<T> inputs;
    inputs.weights = get_weights_input(context, options, input.options);
    add_initial_factors_source(context, options, basis_table, inputs);
    return context.call.run_task(*workflow::make_fit_task(options, std::move(inputs)), input);
  });
}

}  // namespace

Command make_fit_command() {
  std::vector<OptionGroup> groups = models::get_fit_option_table().get_groups();
  groups.front().options.insert(groups.front().options.begin(), make_preset_option());
  groups.back().options.push_back(make_precision_option());
  groups.push_back(make_weights_group());
  return {make_job_spec("fit", "factor a matrix, and cluster its samples",
                        {{.name = "input", .is_repeated = true}}, groups),
          run_fit_command};
}

}  // namespace ispnmf::api
