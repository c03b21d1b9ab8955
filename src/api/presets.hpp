#pragma once

#include "ispnmf/command.hpp"

/// The config files of configs/presets, which are compiled into the library.
namespace ispnmf::api {

OptionSpec make_preset_option();

/// Returns the options of `request`, merged over those of its preset if it names one. The value "none"
/// removes an option of the preset. A preset's option is omitted if it does not apply to the command, the
/// model, the kind of input or a given cluster count.
Attributes merge_preset(const CommandSpec& spec, const CommandRequest& request);

}  // namespace ispnmf::api
