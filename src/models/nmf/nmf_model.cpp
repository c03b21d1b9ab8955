#include "models/nmf/nmf_model.hpp"

#include "models/initialization.hpp"
#include "models/nmf/alternating_model.hpp"
#include "models/nmf/coefficients.hpp"
#include "models/nmf/imputation.hpp"
#include "models/nmf/sample_penalty.hpp"
#include "models/option_helpers.hpp"
#include "optimize/penalty_table.hpp"
#include "optimize/solver_table.hpp"
#include "optimize/solvers/extrapolated.hpp"
#include "optimize/solvers/plain.hpp"

namespace ispnmf::models {
namespace {

template <class T>
class NmfModel final : public AlternatingModel<T> {
 public:
  explicit NmfModel(const FitContext<T>& context) : AlternatingModel<T>(context) {
    const FitOptions& options = context.problem.options;
    // Extrapolation would leave the feasible set of a sparseness constraint.
    if (optimize::find_solver(options.solver).has_trait(optimize::kExtrapolated) && !options.sparseness_w &&
        !options.sparseness_h) {
      this->solver_ = std::make_unique<optimize::ExtrapolatedSolver<T>>(
          *this->alternating_update_, context.factors, context.observer, "solver");
    } else {
      this->solver_ =
          std::make_unique<optimize::PlainSolver<T>>(context.problem, *this->block_update_, context.factors);
    }
  }

  void set_initial_factors(const optimize::Factors<T>& given_factors) override {
    const FitContext<T>& context = this->context_;
    context.observer.start_phase("start");
    context.factors = initialize_factors(context.problem, given_factors, context.observer);
  }

  void add_model_arrays(Factorization<T>& result, bool is_finished) const override {
    AlternatingModel<T>::add_model_arrays(result, is_finished);
    if (is_finished) add_sample_penalty(this->context_, this->alternating_update_->get_loss_unit(), result);
  }

  static void transform_samples(TransformContext<T>& context) {
    const FitOptions& options = context.model.options;
    if (context.h.rows() == 0)
      context.h = solve_coefficients(context.data, context.wt, options, context.model.terms, context.observer,
                                     load_sample_penalty(context));
    const ImputedFeatures<T> imputed_features = impute_unobserved_features(context);
    context.relative_error = compute_relative_error(context.data, context.wt, context.h, options);
    context.embedding = static_cast<T>(context.data.data_unit) * context.h *
                        imputed_features.norm_ratios.cwiseInverse().asDiagonal();
  }
};

}  // namespace

ModelEntry make_nmf_entry() {
  std::vector<std::string_view> loss_names = list_names(optimize::get_loss_table());
  loss_names.push_back(optimize::kGenericLossName);
  return {.id = Model::kNmf,
          .name = "nmf",
          .title = "plain NMF",
          .implementation = bind_model_class<NmfModel>(),
          .traits = {.losses = loss_names,
                     .solvers = list_names(optimize::get_solver_table()),
                     .penalties = list_names(optimize::get_penalty_table()),
                     .constraints = {"sparseness-w", "sparseness-h", "fix-w"},
                     .accepts_weights = true,
                     .accepts_initialization = true,
                     .accepts_fused_hals = true,
                     .supports_rank_selection = true}};
}

ModelEntry make_semi_nmf_entry() {
  // Multiplicative rules, and the penalties and constraints on W, assume that X and W are non-negative.
  const auto is_additive = [](const auto& solver) { return !solver.has_trait(optimize::kMultiplicative); };
  const auto is_on_h = [](const auto& penalty) { return penalty.factor_kind == optimize::FactorKind::kH; };
  return {.id = Model::kSemi,
          .name = "semi",
          .title = "semi-NMF",
          .implementation = bind_model_class<NmfModel>(),
          .traits = {.solvers = select_names(optimize::get_solver_table(), is_additive),
                     .penalties = select_names(optimize::get_penalty_table(), is_on_h),
                     .constraints = {"sparseness-h", "fix-w"},
                     .accepts_negative_data = true,
                     .accepts_initialization = true,
                     .has_signed_basis = true}};
}

}  // namespace ispnmf::models
