#pragma once

#include <vector>

#include "core/dense.hpp"

namespace ispnmf::cluster {

/// Returns an order of the columns of `points` in which each contiguous range is compact. It bisects them
/// recursively by balanced 2-means, and puts first the half that continues the path so far.
std::vector<Index> compute_spatial_order(const Matrix<double>& points);

}  // namespace ispnmf::cluster
