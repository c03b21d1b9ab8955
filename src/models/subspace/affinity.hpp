#pragma once

#include "matrix/data_matrix.hpp"
#include "models/subspace/low_rank.hpp"

namespace ispnmf::subspace {

/// A directed graph in which local sample i has edges to the samples ids(:, i), with weights(:, i).
template <class T>
struct Affinity {
  Matrix<Index> ids;
  Matrix<T> weights;
  double recall = 1;  ///< the recall of the neighbour search
};

/// Returns the normalized columns of diag(sqrt(s)) V'. Their cosines are the normalized entries of (Z'Z)^1/2.
/// An extra row is 1 for a zero column, which makes that column orthogonal to the others.
template <class T>
Matrix<T> compute_directions(const Representation<T>& z);

/// Connects each sample to the samples whose `directions` have the largest |cosine| with its direction. The
/// edge weight is |cosine|^4. Collective and resumable.
template <class T>
Affinity<T> build_direction_affinity(const parallel::Communicator& comm, const Matrix<T>& directions,
                                     const SubspaceOptions& options, Observer& observer);

/// Connects each sample j to the samples i that represent it, with weight |C_ij| / max_i |C_ij|. Collective.
template <class T>
Affinity<T> build_coefficient_affinity(const parallel::Communicator& comm, const Matrix<T>& coefficients);

}  // namespace ispnmf::subspace
