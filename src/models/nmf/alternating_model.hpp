#pragma once

#include <memory>

#include "models/factor_model.hpp"
#include "models/validation.hpp"
#include "optimize/alternating_update.hpp"
#include "optimize/batch_hals.hpp"

namespace ispnmf::models {

/// The base of the models that alternate between updates of H and W. The constructor of a derived class sets
/// `solver_`.
template <class T>
class AlternatingModel : public FactorModel<T> {
 public:
  explicit AlternatingModel(const FitContext<T>& context) : context_(context) {
    if (!context.data.batches.names.empty() && can_use_batch_bases(context.problem.options)) {
      alternating_update_ = std::make_unique<optimize::BatchHals<T>>(context.data.x, context.data.batches,
                                                                     context.problem.total_scatter);
    } else if (can_use_fused_hals(context.problem.options)) {
      alternating_update_ = optimize::create_fused_hals<T>(context.data.x, context.problem.total_scatter);
    } else {
      auto update = std::make_unique<optimize::BlockCoordinateUpdate<T>>(context.problem, context.observer);
      block_update_ = update.get();
      alternating_update_ = std::move(update);
    }
  }

  optimize::IterationSummary run_iteration(Index iteration) final {
    return solver_->run_iteration(iteration);
  }

  void add_model_arrays(Factorization<T>& result, bool is_finished) const override {
    if (is_finished)
      result.terms = optimize::compute_coefficient_terms(
          context_.problem, alternating_update_->get_loss_unit(), context_.data.data_unit);
  }

 protected:
  FitContext<T> context_;
  std::unique_ptr<optimize::AlternatingUpdate<T>> alternating_update_;
  optimize::BlockCoordinateUpdate<T>* block_update_ =
      nullptr;  // aliases `alternating_update_`, unless that is the fused kernel
  std::unique_ptr<optimize::Solver> solver_;
};

}  // namespace ispnmf::models
