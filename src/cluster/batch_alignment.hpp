#pragma once

#include <cstdint>
#include <span>

#include "core/dense.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::cluster {

/// Returns a weight from 0 to 1 for the shift of each batch. `batch_indices` has one element in [0,
/// `batch_count`) per local point.
///
/// A batch that holds a single type looks the same as a shifted batch of another type. So a shift is trusted
/// only if the batch varies along the same axes as the other batches, which no shift affects. Collective.
template <class T>
Vector<double> compute_shift_weights(const parallel::Communicator& comm, const Matrix<T>& points,
                                     std::span<const std::int32_t> batch_indices, Index batch_count);

/// Returns the centred `points` without the shifts between their batches, each of which is multiplied by its
/// element of `shift_weights`.
///
/// Each round assigns the corrected points softly to centres by their direction, as Harmony does (Korsunsky
/// et al., 2019), and estimates one shift per batch and one per batch and centre. The latter is measured from
/// the mean of all of the centre's points, and shrinks to zero where a batch has far fewer points than its
/// share. So a type that only one batch has stays in place. Collective.
template <class T>
Matrix<T> align_batches(const parallel::Communicator& comm, const Matrix<T>& points,
                        std::span<const std::int32_t> batch_indices, const Vector<double>& shift_weights,
                        std::uint64_t seed);

}  // namespace ispnmf::cluster
