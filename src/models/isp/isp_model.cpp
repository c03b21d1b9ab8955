#include "models/isp/isp_model.hpp"

#include <algorithm>
#include <format>

#include "models/fit_options.hpp"
#include "models/initialization.hpp"
#include "models/isp/out_of_sample.hpp"
#include "models/isp/proximal_solver.hpp"
#include "models/isp/split_gradient.hpp"
#include "models/keywords.hpp"
#include "models/nmf/alternating_model.hpp"
#include "models/nmf/coefficients.hpp"
#include "models/nmf/imputation.hpp"
#include "models/option_helpers.hpp"
#include "models/reference_samples.hpp"
#include "optimize/penalty_table.hpp"
#include "optimize/solver_table.hpp"

namespace ispnmf::models {
namespace {

constexpr Index kMaxExactPairsSampleCount = 30000;

bool uses_extrapolation(const FitOptions& options) {
  return optimize::find_solver(select_solver_name(options, false)).has_trait(optimize::kExtrapolated);
}

template <class T>
class IspModel final : public AlternatingModel<T> {
 public:
  explicit IspModel(const FitContext<T>& context)
      : AlternatingModel<T>(context),
        regularizer_(context.data.x, context.problem.options, *context.problem.graph,
                     !uses_extrapolation(context.problem.options)) {
    if (uses_extrapolation(context.problem.options)) {
      this->solver_ = std::make_unique<IspSolver<T>>(context.problem, *this->alternating_update_,
                                                     regularizer_, context.factors, context.observer);
    } else {
      this->solver_ = std::make_unique<SplitGradientSolver<T>>(
          context.problem, *this->block_update_, regularizer_, context.factors, context.observer);
    }
  }

  void configure_stopping(optimize::StoppingRule& rule) const override {
    rule.window_size = 10;
    rule.warm_up_iteration_count =
        count_warm_up_iterations(this->context_.problem.options, this->context_.data.x.get_sample_count());
  }

  /// Starts from plain NMF, scaled to the width of the kernel: sum p_ij |y_i - y_j|^2 = 1.
  void set_initial_factors(const optimize::Factors<T>& given_factors) override {
    const auto& [data, problem, factors, observer] = this->context_;
    observer.start_phase("start");
    factors = initialize_factors(problem, given_factors, observer, /*should_always_refine=*/true);
    const double squared_distance = regularizer_.compute_neighbour_distance(factors.h);
    // Duplicate samples differ only by rounding error, which the scaling must not amplify.
    const double min_squared_distance =
        1e-6 * problem.total_scatter / static_cast<double>(data.x.get_sample_count());
    const auto scale = static_cast<T>(1 / std::sqrt(std::max(squared_distance, min_squared_distance)));
    factors.h.modify_on_host() *= scale;
    factors.wt.modify_on_host() /= scale;
    this->alternating_update_->evaluate_factors(factors);
  }

  void add_model_arrays(Factorization<T>& result, bool is_finished) const override {
    AlternatingModel<T>::add_model_arrays(result, is_finished);
    if (!is_finished) return;
    const preprocess::PreprocessedData<T>& data = this->context_.data;
    const optimize::Problem<T>& problem = this->context_.problem;
    // The edges of one sample, counted in both directions, have a total weight of 2 / n.
    result.terms.attraction = get_final_exaggeration(problem.options) * problem.options.lambda.value() *
                              problem.total_scatter / static_cast<double>(data.x.get_sample_count()) *
                              data.data_unit * data.data_unit;
    store_products(data, result);
    add_penalty_gradients(this->context_, result);
    if (!data.batches.names.empty()) add_batch_arrays(result);
  }

  static void transform_samples(TransformContext<T>& context) {
    const Factorization<T>& model = context.model;
    const preprocess::PreprocessedData<T>& data = context.data;
    if (context.h.rows() == 0 && has_unobserved_features(context))
      context.h = solve_coefficients(data, context.wt, model.options, model.terms, context.observer);
    const ImputedFeatures<T> imputed_features = impute_unobserved_features(context);
    Matrix<T> products = matrix::compute_product<T>(context.wt, data.x.get_local_block());
    optimize::accumulate_term(products, imputed_features.products);
    EmbeddedSamples<T> embedded_samples = embed_new_samples<T>(
        data.x.get_comm(), model,
        static_cast<T>(data.data_unit) * products * imputed_features.norm_ratios.cwiseInverse().asDiagonal(),
        data.batches, context.observer);
    context.embedding = std::move(embedded_samples.embedding);
    context.clusters = std::move(embedded_samples.clusters);
    context.h = (model.scales / data.data_unit).template cast<T>().asDiagonal() * context.embedding *
                imputed_features.norm_ratios.asDiagonal();
    context.relative_error = compute_relative_error(data, context.wt, context.h, model.options);
  }

 private:
  /// Adds the batch of each sample, and the offsets of W in the order and the units of `result`.
  void add_batch_arrays(Factorization<T>& result) const {
    const preprocess::PreprocessedData<T>& data = this->context_.data;
    result.model_data.arrays[kBatchIndicesName] =
        make_array(data.expand_to_input_samples(data.batches.indices), Distribution::kPartitionedBySample);
    if (this->context_.factors.batch_wt.size() == 0) return;
    optimize::Factors<T> factors{
        Matrix<T>(result.w.transpose()),
        Matrix<T>((result.h(Eigen::indexing::all, data.retained_indices).template cast<double>() *
                   data.sample_scales.cwiseInverse().asDiagonal())
                      .template cast<T>())};
    this->alternating_update_->evaluate_factors(factors);
    const Index rank = result.w.cols();
    const Index feature_count = result.w.rows();
    Matrix<T> offsets(data.batches.get_batch_count() * rank, feature_count);
    for (Index b = 0; b < data.batches.get_batch_count(); ++b)
      offsets.middleRows(b * rank, rank) = factors.batch_wt.middleCols(b * feature_count, feature_count);
    result.model_data.arrays["model/batch_basis"] = make_array(std::move(offsets));
  }

  NeighbourKlRegularizer<T> regularizer_;
};

std::vector<Option<FitOptions>> declare_isp_options() {
  return {
      bind_option(&FitOptions::lambda, {"lambda",
                                        OptionType::kReal,
                                        "WEIGHT",
                                        {0, kMaxTermWeight},
                                        "its weight against the fit (default 3)"}),
      bind_option(&FitOptions::perplexity,
                  {"perplexity",
                   OptionType::kReal,
                   "P",
                   {1, 1000},
                   "the effective number of neighbours (default samples / (10 R), kept within 7 to 30)"}),
      bind_parameter<FitOptions>(
          {"exaggeration",
           OptionType::kReal,
           "A",
           {1, 100},
           "a factor on the attraction between neighbours, for more compact clusters (default 1)"}),
      bind_parameter<FitOptions>({"neighbour-pcs",
                                  OptionType::kInteger,
                                  "N",
                                  {2, 1000},
                                  "find neighbours by the cosine of N principal components (default: by all "
                                  "features; 30 with batches)"}),
      bind_parameter<FitOptions>({"resolution",
                                  OptionType::kReal,
                                  "R",
                                  {1e-3, 1000},
                                  "let --clusters auto maximize the modularity, and not the silhouette; a "
                                  "higher R gives more clusters"}),
      bind_keyword_option(&FitOptions::pairs, "pairs", kPairsKeywords,
                          "sum over all pairs, or over random groups (auto: exact up to 30,000 samples)")};
}

/// The line search of the solvers without extrapolation needs an exact, quadratic objective.
void validate_isp_options(const FitOptions& options) {
  if (uses_extrapolation(options)) return;
  const std::string reason = std::format("does not work with --solver {} on --model isp", options.solver);
  if (!optimize::find_loss(options.loss).is_quadratic)
    throw OptionError("loss", std::format("{} {}; use --solver amu", format_loss(options.loss), reason));
  if (options.pairs == Pairs::kSampled)
    throw OptionError("pairs", std::format("sampled {}, which requires the exact objective", reason));
}

void set_isp_defaults(FitOptions& options, Index sample_count) {
  const auto max_neighbour_count = static_cast<double>(sample_count - 1);
  if (options.perplexity > std::max(1.0, max_neighbour_count)) {
    throw OptionError("perplexity", std::format("is {}, but each of the {} samples has only {} neighbours",
                                                options.perplexity.value(), sample_count, sample_count - 1));
  }
  const double default_perplexity =
      std::clamp(static_cast<double>(sample_count) / static_cast<double>(10 * options.rank), 7.0, 30.0);
  options.perplexity =
      options.perplexity.value_or(std::min(default_perplexity, std::max(1.0, max_neighbour_count / 3)));
  options.lambda = options.lambda.value_or(3.0);
  const bool should_sample =
      (sample_count > kMaxExactPairsSampleCount || is_large_exaggerated_fit(options, sample_count)) &&
      uses_extrapolation(options);
  if (options.pairs == Pairs::kAuto) options.pairs = should_sample ? Pairs::kSampled : Pairs::kExact;
}

std::string describe_isp_options(const FitOptions& options) {
  if (!options.lambda || !options.perplexity) return "";
  return std::format("lambda {:g}, perplexity {:.3g}", *options.lambda, *options.perplexity);
}

}  // namespace

ModelEntry make_isp_entry() {
  const auto is_structured = [](const auto& solver) {
    return solver.has_trait(optimize::kAcceptsStructureTerm);
  };
  const auto is_graph_free = [](const auto& penalty) { return !penalty.traits.needs_graph; };
  return {.id = Model::kIsp,
          .name = "isp",
          .title = "structure-preserving NMF",
          .implementation = bind_model_class<IspModel>(),
          .traits = {.losses = {"frobenius", "kl"},
                     .solvers = select_names(optimize::get_solver_table(), is_structured),
                     .penalties = select_names(optimize::get_penalty_table(), is_graph_free),
                     .constraints = {"fix-w"},
                     .accepts_initialization = true,
                     .accepts_fused_hals = true,
                     .accepts_batch_bases = true,
                     .needs_graph = true,
                     .has_scaled_embedding = true},
          // Linkage needs the gaps between clusters that the structure term creates.
          .defaults = {.normalize = Normalize::kL2, .tol = 5e-4, .clusterer = Clusterer::kAuto},
          .option_group_title = "Structure term (--model isp)",
          .options = declare_isp_options(),
          .validate_options = validate_isp_options,
          .set_defaults = set_isp_defaults,
          .describe_options = describe_isp_options,
          .arrays = {get_products_spec()}};
}

}  // namespace ispnmf::models
