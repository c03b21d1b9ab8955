#pragma once

#include "core/batches.hpp"
#include "core/grouping.hpp"
#include "optimize/fused_hals.hpp"

namespace ispnmf::optimize {

inline constexpr double kBatchOffsetWeight = 0.5;  ///< mu in the cost below

/// HALS with a signed offset V_b of the basis for each batch b, as in integrative NMF (Yang and Michailidis,
/// 2016). The cost is the sum over the batches of
///
///     (|X_b - (W + V_b) H_b|^2 + mu |V_b H_b|^2) / scale.
///
/// For a given H, the best V_b is linear in W, and the best W is that of plain NMF. So a step updates H with
/// each batch's basis, updates W as plain NMF does, and then solves for every V_b. The relative error is
/// that of W H.
template <class T>
class BatchHals final : public FusedHals<T> {
 public:
  /// Copies the samples of `x`, grouped by batch.
  BatchHals(const matrix::DataMatrix<T>& x, const SampleBatches& batches, double scale);

  /// `step_input` must have a proximal term and a previous H.
  void update_factors(const AlternatingStepInput<T>& step_input, Factors<T>& factors) override;
  void evaluate_factors(Factors<T>& factors) override;

 private:
  struct Batch {
    std::span<const Index> sample_indices;
    matrix::DataMatrix<T> x;  ///< the local samples, on the serial communicator
  };

  matrix::Moments<T> update_h(const AlternatingStepInput<T>& step_input, backend::HalsStep<T> step,
                              Factors<T>& factors) override;

  /// Calls `compute_moments(batch, batch_index)` for each batch with local samples, and stores the sums over
  /// all processes. Returns the local Gram matrix of all batches.
  template <class MomentFunction>
  Matrix<double> collect_moments(Index rank, const MomentFunction& compute_moments);

  /// Sets `factors.batch_wt` from the stored moments, and subtracts its gain from `factors.cost`.
  void solve_offsets(Factors<T>& factors) const;

  const matrix::DataMatrix<T>& x_;
  parallel::Communicator serial_comm_;
  Grouping grouping_;
  std::vector<Batch> batches_;
  Matrix<T> cross_products_;  // H_b X_b' of each batch, side by side
  Matrix<double> grams_;      // H_b H_b', likewise
};

}  // namespace ispnmf::optimize
