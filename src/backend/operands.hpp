#pragma once

#include <functional>
#include <memory>
#include <span>

#include "kernels/block_view.hpp"
#include "kernels/kernels.hpp"

/// The parameters of the back end's operations. A view or a pointer refers to device memory, and a span to
/// host memory. nvcc compiles this header, so it uses neither Eigen, MPI nor C++23.
namespace ispnmf::backend {

using kernels::BlockView;
using kernels::View;

/// An auxiliary structure in a format that is private to the back end that built it. It may be null.
using PrivateIndex = std::shared_ptr<const void>;

/// Drives the progress of MPI transfers. A long operation on the CPU calls it from the calling thread.
using PollFunction = std::function<void()>;

template <class T>
struct DataView : BlockView<T> {
  const void* row_index = nullptr;  ///< from `build_row_index`
};

/// Moves each column of a factor f by `momentum` times its change since `previous`, and stores the old f in
/// `previous`. Both are contiguous.
template <class T>
struct Extrapolation {
  View<T> previous = {};  ///< no rows: f is not changed
  T momentum = 0;
  T min_fraction = 0;                  ///< an entry keeps at least this fraction of its value
  bool is_signed = false;              ///< disables `min_fraction`
  std::span<const T> row_scales = {};  ///< if not empty, then multiplies the rows of f and `previous`
};

/// A HALS update of H. With a `gradient` g and a `curvature` d, the objective of column j has the additional
/// term gradient_weight g_j'(h_j - v_j) + curvature_weight d_j |h_j - v_j|^2 / 2, where v is `initial_h`.
template <class T>
struct HalsStep {
  std::span<const double> gram;  ///< W'W
  int cycle_count = 1;
  View<const T> initial_h;
  Extrapolation<T> extrapolation = {};  ///< follows the update
  View<const T> gradient = {};          ///< no rows: there is no additional term
  const T* curvature = nullptr;
  T gradient_weight = 0;
  T curvature_weight = 0;
};

/// The beta divergence of W H from `x`.
template <class T>
struct Divergence {
  DataView<T> x;
  const T* weights = nullptr;  ///< one per stored entry, or null; an implicit zero has weight 1
  T beta = 1;
  bool uses_stored_only = false;  ///< excludes the implicit zeros of a sparse `x`
};

/// The two non-negative parts of a gradient. A `positive_part` without rows is not computed.
template <class T>
struct GradientParts {
  View<T> negative_part;
  View<T> positive_part = {};
};

/// The subset of the pairs between two blocks that one call processes. The two halves are complementary,
/// regardless of which block is local. The back end decides how they divide the work.
enum class PairSubset { kAll, kFirstHalf, kSecondHalf };

/// The edges between a local and a remote block.
template <class T>
struct EdgeList {
  const kernels::Edge<T>* edges = nullptr;
  Index edge_count = 0;

  /// Bucket t `worker_count` + w has the edges of worker w in round t. Within a round, no two buckets share a
  /// local or a remote endpoint.
  std::span<const Range> buckets = {};
  int worker_count = 1;
  bool is_within_block = false;          ///< the local and the remote block are the same
  const void* endpoint_index = nullptr;  ///< from `build_endpoint_index`
};

/// The samples that search for neighbours. Squared distances are |a|^2 + |b|^2 - 2 a'b.
template <class T>
struct QueryBlock {
  BlockView<T> samples;
  const T* centre;         ///< is subtracted from each dense sample
  const T* squared_norms;  ///< of the centred samples
  Index first_id;          ///< query j skips the candidate `first_id` + j; negative: it skips none
  bool ignores_sign;       ///< replaces a'b by its magnitude
};

template <class T>
struct CandidateBlock {
  BlockView<T> samples;  ///< centred if they are dense
  const T* squared_norms;
  const Index* ids;
};

/// One max-heap of neighbours per column; see `insert_neighbour`.
template <class T>
struct NeighbourHeaps {
  View<Index> ids;
  View<T> squared_distances;
};

}  // namespace ispnmf::backend
