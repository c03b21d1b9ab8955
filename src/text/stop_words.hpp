#pragma once

#include <map>
#include <string>
#include <string_view>

namespace ispnmf::text {

/// Returns the built-in stop words, separated by white space, by language.
const std::map<std::string, std::string_view>& get_built_in_stop_words();

}  // namespace ispnmf::text
