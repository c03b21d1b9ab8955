#include "models/subspace/log_det.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ispnmf::subspace {

double compute_log_det_prox(double a, double mu) {
  // The derivative has the sign of this cubic, whose real roots all lie in [a mu / (mu + 2), a].
  const double linear_coefficient = 1 + 2 / mu;
  const auto evaluate_cubic = [&](double s) { return (s - a) * (1 + s * s) + 2 / mu * s; };
  const auto bisect_root = [&](double low, double high) {
    while (high - low > 1e-15 * a) {
      const double midpoint = std::midpoint(low, high);
      (evaluate_cubic(midpoint) < 0 ? low : high) = midpoint;
    }
    return std::midpoint(low, high);
  };
  const auto evaluate_cost = [&](double s) { return std::log1p(s * s) + mu / 2 * (s - a) * (s - a); };

  // The minima are the upward zero crossings of the cubic: at most one before its local maximum, and one
  // after its local minimum.
  const double sqrt_discriminant = std::sqrt(std::max(0.0, a * a - 3 * linear_coefficient));
  if (a < 1e-100) return a / linear_coefficient;
  if (sqrt_discriminant == 0) return bisect_root(a / linear_coefficient, a);
  const double lower_root = bisect_root(0, (a - sqrt_discriminant) / 3);
  const double upper_root = bisect_root((a + sqrt_discriminant) / 3, a);
  return evaluate_cost(lower_root) <= evaluate_cost(upper_root) ? lower_root : upper_root;
}

}  // namespace ispnmf::subspace
