#pragma once

#include "core/batches.hpp"
#include "core/dense.hpp"
#include "core/observer.hpp"
#include "ispnmf/result.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::models {

/// The per-sample array with the index of each training sample's batch, if the fit aligned batches.
inline constexpr const char* kBatchIndicesName = "model/batch_indices";

template <class T>
struct EmbeddedSamples {
  Matrix<T> embedding;
  Matrix<std::int32_t> clusters;  ///< one row if the model has clusters, and otherwise none
};

/// Embeds new samples x, given as W'x, in the fixed embedding of a structure-preserving model. For each
/// sample, finds the nearest training samples j within the span of W, and minimizes
///
///     |x - W diag(scales) y|^2 / 2 + attraction sum_j p_j log(1 + |y - y_j|^2)    over y >= 0.
///
/// The penalties add the linear term of the nearest training sample.
/// The sample is assigned to the cluster of the neighbour nearest to y. Collective and resumable.
template <class T>
EmbeddedSamples<T> embed_new_samples(const parallel::Communicator& comm, const Factorization<T>& model,
                                     const Matrix<T>& products, const SampleBatches& batches,
                                     Observer& observer);

}  // namespace ispnmf::models
