#pragma once

#include "ispnmf/result_data.hpp"
#include "ispnmf/subspace.hpp"

namespace ispnmf::subspace {

/// Returns `clustering` in the layout of docs/subspace.md. Of the options, it holds only the stopping
/// criteria; the others are part of the job identity.
template <class T>
ResultData encode_clustering(SubspaceClustering<T> clustering);

/// Reads a result or a checkpoint of `subspace`. Throws InputError if an array has the wrong shape. It does
/// not communicate, so it may throw on some processes only.
template <class T>
SubspaceClustering<T> decode_clustering(const ResultData& result);

}  // namespace ispnmf::subspace
