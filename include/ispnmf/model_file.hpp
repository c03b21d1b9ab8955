#pragma once

#include "ispnmf/compiled.hpp"
#include "ispnmf/files.hpp"
#include "ispnmf/result.hpp"

/// Conversions between a Factorization and the named arrays of a result file.
namespace ispnmf {
namespace compiled {

template <class T>
ResultData encode_factorization(ProcessGroup group, const Factorization<T>& model);

template <class T>
LibraryOwned<Factorization<T>> decode_factorization(ProcessGroup group, const ResultData& result);

}  // namespace compiled

/// Returns `model` as a result of `fit`, for `save_result` or `CommandRequest::model`. Collective.
template <class T>
ResultData encode_factorization(ProcessGroup group, const Factorization<T>& model) {
  return compiled::encode_factorization(group, model);
}

/// Returns the model in a finished result of `fit` or `rank`, converted to T. Collective.
template <class T>
Factorization<T> decode_factorization(ProcessGroup group, const ResultData& result) {
  return *compiled::decode_factorization<T>(group, result);
}

/// Writes `model` as a result file, which every command accepts. Collective.
template <class T>
void save_model(ProcessGroup group, const Factorization<T>& model, const std::filesystem::path& path,
                bool overwrite = false) {
  save_result(group, encode_factorization(group, model), path, overwrite);
}

/// Reads a result file of `fit` or `rank`. The samples are partitioned evenly over `group`. Collective.
template <class T>
Factorization<T> load_model(ProcessGroup group, const std::filesystem::path& path) {
  return decode_factorization<T>(group, load_result(group, path));
}

}  // namespace ispnmf
