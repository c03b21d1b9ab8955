#pragma once

#include "optimize/alternating_update.hpp"

namespace ispnmf::optimize {

/// The update that `create_fused_hals` returns. A derived class may add terms to the fit that do not change
/// the minimizer W for a given H.
template <class T>
class FusedHals : public AlternatingUpdate<T> {
 public:
  FusedHals(const matrix::DistributedMatrix<T>& x, double scale, double offset)
      : x_(x), scale_(scale), offset_(offset) {}

  void update_factors(const AlternatingStepInput<T>& step_input, Factors<T>& factors) override;
  void evaluate_factors(Factors<T>& factors) override;
  double get_loss_unit() const final { return scale_ / 2; }

 protected:
  /// Sets `factors.h` to the result of `step`, which is `step_input` on the device and lacks its `gram`.
  /// Returns the moments of H, whose `gram` has only the terms of the local samples.
  virtual matrix::Moments<T> update_h(const AlternatingStepInput<T>& step_input, backend::HalsStep<T> step,
                                      Factors<T>& factors);

 private:
  void record_cost(const matrix::Moments<T>& moments, const SharedReductions& reductions,
                   Factors<T>& factors) const;

  const matrix::DistributedMatrix<T>& x_;
  double scale_;
  double offset_;
  SharedReductions plain_reductions_{
      [this](const Matrix<double>& gram) { return x_.get_comm().reduce_sum(gram); },
      [this](double value) { return x_.get_comm().reduce_sum(value); }};
};

}  // namespace ispnmf::optimize
