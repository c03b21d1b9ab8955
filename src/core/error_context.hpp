#pragma once

#include <string>

#include "ispnmf/error.hpp"

namespace ispnmf {

/// Runs `operation`, and rethrows an Error from it as an Exception whose message starts with `context`. An
/// empty `context` adds no prefix.
template <class Exception, class Operation>
auto run_with_error_context(const std::string& context, const Operation& operation) {
  try {
    return operation();
  } catch (const Error& error) {
    throw Exception(context + (context.empty() ? "" : ": ") + error.what());
  }
}

}  // namespace ispnmf
