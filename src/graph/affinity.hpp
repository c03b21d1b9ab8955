#pragma once

#include "graph/neighbours.hpp"

namespace ispnmf::graph {

/// Returns p(j|i), proportional to exp(-beta_i d_ij) over the neighbours of each sample i, with beta_i chosen
/// so that the entropy is log(perplexity). If at least `perplexity` neighbours are at the minimum distance,
/// p(j|i) is uniform over those.
template <class T>
Matrix<T> compute_conditional_probabilities(const Matrix<T>& squared_distances, double perplexity);

}  // namespace ispnmf::graph
