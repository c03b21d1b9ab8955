#pragma once

#include <span>

#include "core/option_table.hpp"
#include "ispnmf/format.hpp"
#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

/// Returns all steps, in the order in which they are applied.
std::span<const StepEntry> get_step_table();

bool is_step_enabled(const StepEntry& entry, const PreprocessingOptions& options);

/// Declares --preprocess and the options of every step, for a struct with the fields `preprocess` and
/// `parameters`.
template <class Options>
std::vector<Option<Options>> bind_step_options() {
  Keywords<Preprocess> keywords{{"none", Preprocess::kNone}};
  std::vector<Option<Options>> options;
  for (const StepEntry& entry : get_step_table()) {
    if (entry.selector) keywords.emplace_back(entry.name, *entry.selector);
    for (const OptionSpec& spec : entry.options) options.push_back(bind_parameter<Options>(spec));
  }
  options.insert(options.begin(), bind_option(&Options::preprocess,
                                              {.name = "preprocess",
                                               .value_name = join_values(keywords | std::views::keys, "|"),
                                               .help = "transform the entries first (default none)"},
                                              keywords));
  return options;
}

}  // namespace ispnmf::preprocess
