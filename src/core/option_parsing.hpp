#pragma once

#include "core/index.hpp"
#include "ispnmf/attributes.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/option_spec.hpp"

namespace ispnmf {

/// Returns the form of a canonical `value` in a result's /options: a boolean is "yes" or "no", a list is a
/// comma-separated string, and a real is a string if the option also has keywords.
Value encode_option(const OptionSpec& spec, const Value& value);

}  // namespace ispnmf
