#pragma once

#include "core/dense.hpp"

namespace ispnmf::report {

/// Embeds the columns of `points`, which must be finite, in two dimensions by t-SNE: it minimizes only the
/// structure term of `--model isp`, without constraints. Runs on one process, in time quadratic in the point
/// count.
Matrix<float> compute_planar_embedding(Matrix<double> points);

}  // namespace ispnmf::report
