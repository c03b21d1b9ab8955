#pragma once

namespace ispnmf::subspace {

/// Returns the proximal operator of the log-determinant for one singular value a >= 0: the s >= 0 that
/// minimizes log(1 + s^2) + mu / 2 (s - a)^2.
double compute_log_det_prox(double a, double mu);

}  // namespace ispnmf::subspace
