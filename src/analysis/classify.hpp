#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/dense.hpp"
#include "core/observer.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::analysis {

/// Returns the class of each local query, by a weighted vote of its `neighbour_count` nearest training
/// samples. The weight is the inverse fourth power of the distance. A negative class means unknown, and such
/// training samples are excluded; at least one must have a class. Collective and resumable.
template <class T>
std::vector<std::int32_t> classify_samples(const parallel::Communicator& comm,
                                           const Matrix<T>& training_points,
                                           std::span<const std::int32_t> classes, const Matrix<T>& queries,
                                           Index neighbour_count, Observer& observer);

}  // namespace ispnmf::analysis
