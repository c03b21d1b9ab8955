#pragma once

#include <optional>
#include <string>

#include "ispnmf/result.hpp"
#include "ispnmf/result_data.hpp"

namespace ispnmf::models {

/// Returns `model` in the layout of docs/files.md. Of the options, it holds only the stopping criteria; the
/// others are part of the job identity.
template <class T>
ResultData encode_model(Factorization<T> model);

/// Reads a result of `fit` or `rank`. H and the history are optional. Throws InputError if an array is
/// missing, has the wrong shape or is not finite. It does not communicate, so it may throw on some processes
/// only.
template <class T>
Factorization<T> decode_model(const ResultData& result);

/// Returns the distribution of the array `name`, or no value if `decode_model` does not read that array.
std::optional<Distribution> get_model_array_distribution(const std::string& name);

}  // namespace ispnmf::models
