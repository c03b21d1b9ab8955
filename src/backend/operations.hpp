#pragma once

#include <vector>

#include "backend/operands.hpp"

namespace ispnmf::backend {

/// The boundary between the solvers and a device. It lies below MPI and above threads and tiles: an operation
/// processes a whole local block, which may have no columns, and equal arguments give equal bits.
///
/// A factor has r rows and a `row_stride` of 1. An r x r matrix is on the host, in double precision.
template <class T>
struct Operations {
  using HostValues = std::vector<double>;

  // Operations on X. Those that return H H' also set `cross_product` to H X'.

  /// Returns what the back end needs to traverse `x` by rows.
  PrivateIndex (*build_row_index)(BlockView<T> x);

  /// Computes C = A X.
  void (*multiply_data)(View<const T> a, DataView<T> x, View<T> c);

  /// Returns H H'.
  HostValues (*accumulate_moments)(DataView<T> x, View<const T> h, View<T> cross_product);

  /// Returns H H' for the columns h_j = W'x_j - `offset`. `offset` may be empty, and H is stored only if `h`
  /// has rows.
  HostValues (*project_and_accumulate_moments)(DataView<T> x, View<const T> wt, std::span<const T> offset,
                                               View<T> h, View<T> cross_product);

  /// Writes the result of `step` to `h`, and returns H H'. 4 r flops per stored entry.
  HostValues (*update_hals_and_accumulate_moments)(DataView<T> x, View<const T> wt, HalsStep<T> step,
                                                   View<T> h, View<T> cross_product);

  /// Returns |X - W H|^2, which is accurate even if the residual is near zero.
  double (*compute_residual)(DataView<T> x, View<const T> wt, View<const T> h);

  kernels::LossSums (*compute_loss)(Divergence<T> divergence, View<const T> wt, View<const T> h);

  /// Computes the gradient with respect to H if `is_for_h`, and otherwise to W'.
  void (*compute_loss_gradient)(Divergence<T> divergence, View<const T> wt, View<const T> h, bool is_for_h,
                                GradientParts<T> gradient);

  // Operations on factors.

  /// Computes C = A B for a small A. B may be transposed.
  void (*multiply_matrices)(View<const T> a, View<const T> b, View<T> c);

  /// Returns A A'.
  HostValues (*compute_gram)(View<const T> a);
  double (*compute_inner_product)(View<const T> a, View<const T> b);

  /// Returns the sum of each row, or of its squares.
  HostValues (*compute_row_sums)(View<const T> a, bool should_square);

  /// Runs `KernelTable::run_coordinate_descent` on all columns of `f`.
  void (*update_hals)(std::span<const double> gram, View<const T> b, const T* shift, int cycle_count,
                      View<T> f);

  /// Runs `KernelTable::apply_multiplicative_update` on all entries of `f`.
  void (*update_multiplicative)(T beta, T exponent, kernels::MultiplicativeTerms<T> terms, T* f);

  void (*extrapolate_columns)(Extrapolation<T> extrapolation, View<T> f);
  void (*scale_rows)(std::span<const T> scales, View<T> f);
  void (*fill_columns)(std::span<const T> column, View<T> f);
  void (*add_values)(const T* source, Index value_count, T* destination);

  /// Copies column indices[j] of `source` to column j of `destination`, or column j if `indices` is null.
  void (*gather_columns)(View<const T> source, const Index* indices, View<T> destination);

  /// Copies column j of `source` to column indices[j] of `destination`.
  void (*scatter_columns)(View<const T> source, const Index* indices, View<T> destination);

  // Operations on points y_j, with w_ij = 1 / (1 + |y_i - y_j|^2).

  /// Sets column j of `points` to y_j - `mean`, and returns the maximum of its squared norm.
  double (*centre_points)(View<const T> y, std::span<const T> mean, View<T> points);

  /// Adds w_ij^2 to the kernel sums of both samples of each pair in `pair_subset`, and returns the sum of
  /// w_ij over those unordered pairs. The forces are accumulated in a private form, which is additive.
  double (*accumulate_repulsion)(kernels::PointAccumulators<T> local_block,
                                 kernels::PointAccumulators<T> remote_block, PairSubset pair_subset,
                                 const PollFunction& poll_transfers);

  /// Sets column i of `repulsion` to sum_j w_ij^2 (y_i - y_j), from the sums of `accumulate_repulsion`.
  void (*compute_net_repulsion)(kernels::PointAccumulators<T> block, View<T> repulsion);

  /// Replaces each point by the repulsion from its group, and returns the sum of w_ij over the unordered
  /// pairs of all groups. Group g has the `member_indices` in [group_offsets[g], group_offsets[g + 1]).
  double (*compute_group_repulsion)(const Index* member_indices, std::span<const Index> group_offsets,
                                    View<T> points);

  /// Returns what the back end needs to traverse `edge_list` by endpoint.
  PrivateIndex (*build_endpoint_index)(EdgeList<T> edge_list, Index local_count, Index remote_count);

  /// Runs `KernelTable::accumulate_attraction` on the edges in `pair_subset`.
  kernels::EdgeSums (*accumulate_attraction)(EdgeList<T> edge_list,
                                             kernels::EdgeGradientParameters<T> parameters,
                                             kernels::PointAccumulators<T> local_block,
                                             kernels::PointAccumulators<T> remote_block,
                                             PairSubset pair_subset, const PollFunction& poll_transfers);

  /// Replaces the repulsion in `gradient` by 4 (attraction - `repulsion_scale` repulsion), sets `degrees` to
  /// `degree_scale` times the attraction's kernel sums, and returns sum_j gradient_kj y_kj for each row k.
  HostValues (*combine_forces)(kernels::PointAccumulators<T> attraction, T repulsion_scale, T degree_scale,
                               View<T> gradient, T* degrees);

  /// Inserts every candidate into the heap of every query.
  void (*update_nearest_neighbours)(QueryBlock<T> queries, CandidateBlock<T> candidates,
                                    NeighbourHeaps<T> heaps, const PollFunction& poll_transfers);
};

/// Returns the operations on host memory, which `src/cpu` implements.
template <class T>
const Operations<T>& get_cpu_operations();

}  // namespace ispnmf::backend
