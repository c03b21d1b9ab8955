#include "api/presets.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "models/fit_options.hpp"
#include "models/model_table.hpp"
#include "workflow/input.hpp"

namespace ispnmf::api {
namespace {

struct PresetRow {
  std::string_view preset_name;
  const char* option_name;
  const char* value;
};

constexpr PresetRow kPresetRows[]{
#include <preset_table.inc>
};

const OptionSpec* find_option(const std::vector<OptionGroup>& groups, const std::string& name) {
  for (const OptionGroup& group : groups) {
    const auto option = std::ranges::find(group.options, name, &OptionSpec::name);
    if (option != group.options.end()) return &*option;
  }
  return nullptr;
}

/// Returns true if only models other than `selected_model` declare the option `name`.
bool belongs_to_other_model(const std::string& name, Model selected_model) {
  const auto declares_option = [&](const models::ModelEntry& model) {
    return std::ranges::contains(model.options, name, [](const auto& option) { return option.spec.name; });
  };
  return std::ranges::any_of(models::get_model_table(), declares_option) &&
         !declares_option(models::find_model(selected_model));
}

}  // namespace

OptionSpec make_preset_option() {
  OptionSpec option{.name = "preset",
                    .help =
                        "built-in options for a kind of data; any option overrides them, and the value "
                        "none removes one",
                    .role = OptionRole::kExecution};
  for (const PresetRow& row : kPresetRows) {
    if (!std::ranges::contains(option.keywords, row.preset_name))
      option.keywords.emplace_back(row.preset_name);
  }
  return option;
}

Attributes merge_preset(const CommandSpec& spec, const CommandRequest& request) {
  Attributes options = request.options;
  const OptionSpec* preset_option = find_option(spec.option_groups, "preset");
  if (preset_option == nullptr || !options.contains("preset")) return options;
  const auto preset_name = std::get<std::string>(parse_option(*preset_option, options.at("preset")));

  std::vector<std::string> added_names;
  for (const PresetRow& row : kPresetRows) {
    const OptionSpec* option = find_option(spec.option_groups, row.option_name);
    if (row.preset_name != preset_name || option == nullptr) continue;
    if (request.input != nullptr &&
        find_option(workflow::get_input_option_table().get_groups(), option->name) != nullptr)
      continue;
    const auto [entry, is_added] = options.emplace(option->name, row.value);
    if (is_added) {
      added_names.push_back(option->name);
    } else if (boost::iequals(format_value(entry->second), "none") &&
               !std::ranges::contains(option->keywords, "none")) {
      options.erase(entry);
    }
  }
  const Attributes model_option =
      options.contains("model") ? Attributes{*options.find("model")} : Attributes();
  const Model model = models::get_fit_option_table().parse_options(model_option).model;
  const bool has_auto_clusters =
      options.contains("clusters") && boost::iequals(format_value(options.at("clusters")), "auto");
  for (const std::string& name : added_names) {
    if (belongs_to_other_model(name, model) || (name == "resolution" && !has_auto_clusters))
      options.erase(name);
  }
  return options;
}

}  // namespace ispnmf::api
