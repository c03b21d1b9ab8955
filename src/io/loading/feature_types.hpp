#pragma once

#include "io/loading/source.hpp"

namespace ispnmf::io {

/// Restricts `source` to the ascending, non-empty `feature_indices` along `feature_axis`.
void select_features(Source& source, Axis feature_axis, const std::vector<Index>& feature_indices);

/// Restricts `source`, whose features have Cell Ranger's `feature_types`, to `requested_types`: a
/// comma-separated list, "all", or empty for the default. Does nothing if `feature_types` is empty.
/// `source.sample_axis` must be set.
void select_feature_type(Source& source, const std::vector<std::string>& feature_types,
                         const std::string& requested_types);

}  // namespace ispnmf::io
