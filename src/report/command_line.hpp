#pragma once

#include <map>
#include <string>

#include "core/lists.hpp"

/// Conversion of a result's /options group to command-line arguments.
namespace ispnmf::report {

/// Returns the value of --labels, or an empty string if it was not set.
std::string get_labels_option(const Attributes& options);

/// Returns the `options` that define the computation, excluding the execution options. A file that is stored
/// only as a fingerprint is replaced by a placeholder.
std::map<std::string, std::string> list_defining_options(const Attributes& options);

}  // namespace ispnmf::report
