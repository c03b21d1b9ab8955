#pragma once

#include "optimize/problem.hpp"

namespace ispnmf::models {

/// Returns the dimension of the randomized SVD that initializes a fit of `rank`.
Index choose_sketch_dimension(Index rank, Index feature_count, Index sample_count);

/// Returns the initial factors, with unit-norm columns in W. Collective and resumable.
///
/// `nndsvd` is the method of Boutsidis and Gallopoulos on a randomized SVD. If products with that SVD are
/// much cheaper than products with X, HALS on the SVD refines the result. With `should_always_refine`, or a
/// loss other than Frobenius, a few iterations of plain NMF follow. `given_factors` holds the user's factors
/// in the units of the preprocessed matrix: W' with at most r rows, and optionally H. For multiplicative
/// rules, which cannot change a zero, zeros are then replaced by small positive values.
template <class T>
optimize::Factors<T> initialize_factors(const optimize::Problem<T>& problem,
                                        const optimize::Factors<T>& given_factors, Observer& observer,
                                        bool should_always_refine = false);

}  // namespace ispnmf::models
