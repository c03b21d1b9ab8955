#include "api/command.hpp"

#include <format>

#include "api/presets.hpp"
#include "workflow/input.hpp"

namespace ispnmf {
namespace api {
namespace {

OptionGroup get_execution_group(const std::string& title) {
  return *std::ranges::find(get_execution_option_table().get_groups(), title, &OptionGroup::title);
}

const std::vector<Command>& get_command_table() {
  static const std::vector<Command> table = [] {
    std::vector commands{make_fit_command(),       make_rank_command(),     make_subspace_command(),
                         make_transform_command(), make_classify_command(), make_search_command()};
    commands.append_range(list_file_commands());
    for (Command& command : commands) command.spec.option_groups.push_back(get_execution_group("General"));
    return commands;
  }();
  return table;
}

Attributes parse_request_options(const CommandSpec& spec, const CommandRequest& request) {
  const Attributes values = merge_preset(spec, request);
  Attributes options;
  for (const OptionGroup& group : spec.option_groups) {
    for (const OptionSpec& option : group.options) {
      const auto entry = values.find(option.name);
      const bool is_given = entry != values.end();
      if (is_given) options[option.name] = parse_option(option, entry->second);
      const bool is_required = option.is_required && !(spec.is_resumable && option.name == "output");
      if (is_required && (!is_given || entry->second == Value("")))
        throw OptionError(option.name, "is missing");
    }
  }
  for (const auto& [name, value] : values) {
    if (!options.contains(name)) throw OptionError(name, "is not an option of the command " + spec.name);
  }
  return options;
}

std::map<std::string, std::vector<std::string>> assign_operands(const CommandSpec& spec,
                                                                const CommandRequest& request) {
  const auto has_operand = [&](const char* name) {
    return std::ranges::contains(spec.operands, name, &OperandSpec::name);
  };
  if (request.model != nullptr && !has_operand("model"))
    throw InputError(spec.name + " takes no model in memory");
  if (request.input != nullptr && !has_operand("input") && !has_operand("query"))
    throw InputError(spec.name + " takes no input in memory");

  std::map<std::string, std::vector<std::string>> operands;
  std::span remaining_values(request.operands);
  for (const OperandSpec& operand : spec.operands) {
    if ((operand.name == "input" && request.input != nullptr) ||
        (operand.name == "model" && request.model != nullptr))
      continue;
    const std::size_t value_count = std::min(remaining_values.size(), operand.is_repeated ? SIZE_MAX : 1);
    if (operand.is_required &&
        (value_count == 0 || std::ranges::contains(remaining_values.first(value_count), "")))
      throw InputError(std::format("the {} is missing; see 'ispnmf {} --help'", operand.name, spec.name));
    operands[operand.name].assign_range(remaining_values.first(value_count));
    remaining_values = remaining_values.subspan(value_count);
  }
  if (!remaining_values.empty())
    throw InputError(
        std::format("unexpected argument '{}'; see 'ispnmf {} --help'", remaining_values[0], spec.name));
  return operands;
}

}  // namespace

JobInput CommandContext::get_input(const std::string& path) const {
  if (request.input == nullptr) {
    JobInput input{nullptr, workflow::get_input_option_table().parse_options(options, {path})};
    for (const std::string& name : options | std::views::keys) {
      if (!request.options.contains(name)) input.options.preset_option_names.push_back(name);
    }
    return input;
  }
  for (const auto& option : workflow::get_input_option_table().get_options()) {
    if (options.contains(option.spec.name))
      throw OptionError(option.spec.name, "applies only with a matrix in a file");
  }
  return {request.input};
}

JobInput CommandContext::get_input() const {
  if (request.input != nullptr) return get_input("");
  JobInput input = get_input(get_operand("input"));
  input.options.joined_paths.assign(operands.at("input").begin() + 1, operands.at("input").end());
  return input;
}

OptionSpec make_precision_option() {
  return {.name = "precision",
          .help = "of the data and the factors (default single)",
          .keywords = {workflow::get_precision_name<float>(), workflow::get_precision_name<double>()}};
}

OptionGroup make_output_group(std::string value_name, std::string help) {
  OptionGroup group = get_execution_group("Output");
  group.options[0].value_name = std::move(value_name);
  group.options[0].help = std::move(help) + " (required)";
  return group;
}

CommandSpec make_job_spec(std::string name, std::string summary, std::vector<OperandSpec> operands,
                          std::vector<OptionGroup> groups) {
  groups.push_back(get_execution_group("Output"));
  groups.append_range(workflow::get_input_option_table().get_groups());
  groups.push_back(get_execution_group("Checkpoints"));
  return {std::move(name), std::move(summary), std::move(operands), std::move(groups), /*is_resumable=*/true};
}

}  // namespace api

inline namespace exported {

std::span<const CommandSpec> list_commands() {
  static const auto specs =
      api::get_command_table() | std::views::transform(&api::Command::spec) | std::ranges::to<std::vector>();
  return specs;
}

CommandResult run_command(ProcessGroup group, const CommandRequest& request) {
  api::Call call(group);
  const std::vector<api::Command>& commands = api::get_command_table();
  const auto command =
      std::ranges::find(commands, request.command, [](const auto& entry) { return entry.spec.name; });
  parallel::check_same_value(call.get_comm(), "command", command - commands.begin());
  if (command == commands.end()) throw InputError(std::format("there is no command '{}'", request.command));

  api::CommandContext context{call, request, {}, {}};
  call.get_comm().run_and_propagate_errors([&] {
    context.operands = api::assign_operands(command->spec, request);
    context.options = api::parse_request_options(command->spec, request);
  });
  call.configure_execution(api::get_execution_option_table().parse_options(
      context.options, {.event_handler = request.event_handler, .start_time = request.start_time}));
  for (const std::string& path : request.protected_paths) call.protect_path(path);
  if (command->uses_files) call.get_files();
  return command->run_command(context);
}

}  // namespace exported
}  // namespace ispnmf
