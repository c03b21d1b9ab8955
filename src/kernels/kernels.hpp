#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/view.hpp"

/// SIMD kernels on local memory. Each kernel runs on the calling thread.
namespace ispnmf::kernels {

enum class OutputMode { kOverwrite, kAccumulate };

/// The number of components that coordinate descent updates per pass over the other components.
inline constexpr Index kDescentBlockSize = 4;

/// A Gram matrix G (r x r), split for coordinate descent.
template <class T>
struct SplitGram {
  explicit SplitGram(View<const T> gram);

  Index rank;
  PaddedMatrix<T> off_block_entries;  ///< G(j, k), except for the j <= k in the block of k
  PaddedMatrix<T> in_block_entries;   ///< G(j, k) at (j mod block size, k), for the j <= k in the block of k
};

/// The number of samples along each side of a tile of the all-pairs kernel.
inline constexpr Index kPairTileSize = 48;

/// The points y_j and the accumulators that the pair kernels update for them.
template <class T>
struct PointAccumulators {
  View<const T> points;      ///< padded, with zero columns up to a multiple of kPairTileSize
  View<T> forces;            ///< padded like `points`
  T* kernel_sums = nullptr;  ///< one per column, including the padding columns
};

/// An undirected edge between two samples, identified by their indices in the local and the remote block.
template <class T>
struct Edge {
  std::int32_t local_index;
  std::int32_t remote_index;
  T weight;  ///< p_ij
};

/// The force of an edge is (attraction_scale p_ij w_ij - repulsion_scale s_ij w_ij^2)(y_i - y_j), where s_ij
/// is 1 - `group_weight` if both samples are in the same group, and 1 otherwise. If `local_groups` is null,
/// s_ij is 0.
template <class T>
struct EdgeGradientParameters {
  T attraction_scale = 1;
  T repulsion_scale = 0;
  T group_weight = 0;
  const std::int32_t* local_groups = nullptr;
  const std::int32_t* remote_groups = nullptr;
  bool uses_laplacian = false;  ///< sets w_ij = 1, which gives the graph Laplacian
};

/// Sums over edges, with d_ij = |y_i - y_j|^2 and w_ij = 1 / (1 + d_ij).
struct EdgeSums {
  double energy_sum = 0;                        ///< p_ij log(1 + d_ij)
  double distance_sum = 0;                      ///< p_ij d_ij
  double kernel_sum = 0;                        ///< s_ij w_ij
  std::vector<double> squared_difference_sums;  ///< p_ij w_ij (y_ki - y_kj)^2 per component k

  void operator+=(const EdgeSums& other) {
    energy_sum += other.energy_sum;
    distance_sum += other.distance_sum;
    kernel_sum += other.kernel_sum;
    squared_difference_sums.resize(
        std::max(squared_difference_sums.size(), other.squared_difference_sums.size()));
    for (std::size_t k = 0; k < other.squared_difference_sums.size(); ++k)
      squared_difference_sums[k] += other.squared_difference_sums[k];
  }
};

/// `entry_count` contiguous entries of X, with their model values v and their `weights`, which may be null.
template <class T>
struct EntrySpan {
  const T* x;
  const T* model_values;
  const T* weights;
  Index entry_count;
};

/// Sums of the loss and of related terms over matrix entries.
struct LossSums {
  double loss = 0;              ///< weight times the beta divergence of v from x
  double squared_error = 0;     ///< weight (x - v)^2
  double model_sum = 0;         ///< v
  double model_square_sum = 0;  ///< v^2

  void operator+=(const LossSums& other) {
    *this = {loss + other.loss, squared_error + other.squared_error, model_sum + other.model_sum,
             model_square_sum + other.model_square_sum};
  }
};

/// Returns the lower bound on model values and on factor entries with a positive update numerator. Its cube
/// is a normal floating-point number.
template <class T>
constexpr T get_min_model_value() {
  return sizeof(T) == 4 ? T{0x1p-40} : T{0x1p-120};
}

/// `entry_count` contiguous entries of a gradient, split as quadratic_term + positive_gradient_part -
/// negative_gradient_part. `quadratic_term` is proportional to the factor, and may be null.
template <class T>
struct MultiplicativeTerms {
  const T* negative_gradient_part;
  const T* positive_gradient_part;
  const T* quadratic_term;
  Index entry_count;
};

/// The kernel function pointers for one instruction set.
template <class T>
struct KernelTable {
  /// Copies `source` to `destination`. Either view may be transposed.
  void (*copy_matrix)(View<const T> source, View<T> destination);

  /// Computes C = A B or C += A B, depending on `output_mode`. A and C are padded; B may have any strides. 2
  /// flops per (i, j, k).
  void (*multiply_dense)(View<const T> a, View<const T> b, View<T> c, OutputMode output_mode);

  /// Computes C = A X. A and C are padded.
  void (*multiply_sparse)(View<const T> a, SparseView<T> x, View<T> c);

  /// Computes C += A X'. A and C are padded.
  void (*add_sparse_transposed_product)(View<const T> a, SparseView<T> x, View<T> c);

  /// Runs `cycle_count` HALS cycles of exact coordinate descent on h'(G + shift_j I) h / 2 - b_j'h over h >=
  /// 0, for each column j. `shift` may be null. A component with zero curvature is not changed. 2 r^2 flops
  /// per column and cycle.
  void (*run_coordinate_descent)(const SplitGram<T>& gram, View<const T> b, const T* shift, int cycle_count,
                                 View<T> h);

  /// Processes all pairs of a sample i in tile `tile_index` of `local_block` and a sample j in the
  /// `remote_tiles` of `remote_block`. For both samples, adds w_ij^2 to `kernel_sums`, and w_ij^2 times the
  /// other point to `forces`. Returns the sum of w_ij. Pairs within one tile are counted once. `remote_norms`
  /// contains |y_j|^2, and infinity in the padding. The points must be centred. 6 r flops per pair.
  double (*accumulate_repulsion)(const PointAccumulators<T>& local_block, Index tile_index,
                                 const PointAccumulators<T>& remote_block, const T* remote_norms,
                                 std::span<const Index> remote_tiles);

  /// Adds the force of each edge to one endpoint and subtracts it from the other, and adds p_ij w_ij to the
  /// `kernel_sums` of both.
  void (*accumulate_attraction)(std::span<const Edge<T>> edges, const EdgeGradientParameters<T>& parameters,
                                const PointAccumulators<T>& local_block,
                                const PointAccumulators<T>& remote_block, EdgeSums& sums);

  /// Writes W H at the stored entries of X to `model_values`, in storage order. W' and H are padded.
  void (*evaluate_sparse_model)(View<const T> wt, SparseView<T> x, View<const T> h, T* model_values);

  /// Splits the derivative of the divergence with respect to v into positive_gradient_part = weight v^(beta -
  /// 1) minus negative_gradient_part = weight x v^(beta - 2). `positive_gradient_part` may be null.
  void (*compute_gradient_parts)(T beta, EntrySpan<T> entries, T* negative_gradient_part,
                                 T* positive_gradient_part);

  void (*accumulate_loss)(T beta, EntrySpan<T> entries, LossSums& sums);

  /// With a the quadratic term, b the positive and c the negative gradient part, multiplies `factor` by (c /
  /// (a + b))^exponent. For beta = 1, multiplies it by the t that solves a t + b = c / t, where b may have
  /// any sign. An entry with c > 0 is clamped above zero, which prevents zero locking.
  void (*apply_multiplicative_update)(T beta, T exponent, MultiplicativeTerms<T> terms, T* factor);

  /// Runs `step_count` rounds of independent multiply-adds and returns the flop count. Benchmarks use it to
  /// measure the peak flop rate.
  double (*run_peak_benchmark)(Index step_count);
};

/// Returns the kernels for the selected instruction set, by default the best one that this CPU supports.
template <class T>
const KernelTable<T>& get_active_kernels();

/// Returns the instruction sets that both this build and this CPU support, best first.
std::vector<std::string> list_instruction_sets();
std::string get_active_instruction_set();

/// Selects the instruction set `name`, which is "auto" or an element of `list_instruction_sets()`. Must not
/// be called while a kernel is running.
void select_instruction_set(const std::string& name);

/// Returns a padded copy of `source`.
template <class T>
PaddedMatrix<T> make_padded_copy(View<const T> source) {
  PaddedMatrix<T> destination(source.row_count, source.column_count);
  get_active_kernels<T>().copy_matrix(source, destination.get_view());
  return destination;
}

template <class T>
SplitGram<T>::SplitGram(View<const T> gram)
    : rank(gram.row_count),
      off_block_entries(rank, round_up(rank, kDescentBlockSize)),
      in_block_entries(kDescentBlockSize, round_up(rank, kDescentBlockSize)) {
  for (Index k = 0; k < rank; ++k) {
    for (Index j = 0; j < rank; ++j) {
      const bool is_in_block = j <= k && j / kDescentBlockSize == k / kDescentBlockSize;
      *(is_in_block ? in_block_entries.get_view().get_pointer(j % kDescentBlockSize, k)
                    : off_block_entries.get_view().get_pointer(j, k)) = *gram.get_pointer(j, k);
    }
  }
}

}  // namespace ispnmf::kernels
