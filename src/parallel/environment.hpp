#pragma once

#include <cstdlib>
#include <optional>

#include "core/index.hpp"

namespace ispnmf::parallel {

/// Returns the integer at the start of the environment variable `name`, if it is set.
inline std::optional<Index> get_environment_count(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<Index>(std::strtol(value, nullptr, 10)) : std::nullopt;
}

}  // namespace ispnmf::parallel
