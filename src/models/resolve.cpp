#include "models/resolve.hpp"

#include <algorithm>
#include <format>

#include "cluster/clusterers.hpp"
#include "models/initialization.hpp"
#include "models/model_table.hpp"
#include "optimize/loss_table.hpp"
#include "optimize/penalty_table.hpp"
#include "optimize/solver_table.hpp"

namespace ispnmf::models {
namespace {

constexpr Index kMaxExactSearchSampleCount = 15000;
constexpr Index kMaxExactGpuSampleCount = 200000;

}  // namespace

FitOptions resolve_options(FitOptions options, Index feature_count, Index sample_count, bool is_weighted) {
  validate_fit_options(options, is_weighted);
  // A fixed component is not estimated from the samples, so it does not count towards the limit.
  const Index free_component_count = options.rank - (has_graph(options) ? 0 : std::ssize(options.fix_w));
  if (free_component_count > std::min(feature_count, sample_count)) {
    throw OptionError("rank",
                      std::format("is {}, but {} samples of {} features allow at most {}", options.rank,
                                  sample_count, feature_count, std::min(feature_count, sample_count)));
  }
  if (choose_sketch_dimension(options.rank, feature_count, sample_count) * feature_count > INT32_MAX) {
    throw OptionError("rank", std::format("{} with {} features exceeds the limit of 2^31 entries in the "
                                          "basis; lower the rank or filter the features",
                                          options.rank, feature_count));
  }
  if (options.clusters > sample_count) {
    throw OptionError("clusters",
                      std::format("is {}, but there are only {} samples", options.clusters, sample_count));
  }

  const ModelEntry& model = find_model(options.model);
  options.normalize = options.normalize.value_or(model.defaults.normalize);
  options.tol = options.tol.value_or(model.defaults.tol);
  if (options.clusters != 0 && !options.clusterer)
    options.clusterer =
        options.clusters <= cluster::kMaxLinkageClusterCount ? model.defaults.clusterer : Clusterer::kKmeans;
  if (!model.traits.solvers.empty()) {
    options.solver = select_solver_name(options, is_weighted);
    if (optimize::find_solver(options.solver).has_trait(optimize::kFixedStep))
      options.step = options.step.value_or(1);
  }
  if (model.set_defaults != nullptr) model.set_defaults(options, sample_count);
  for (const std::string& name : options.penalties | std::views::keys) {
    if (const auto set_defaults = optimize::find_penalty(name).set_defaults) set_defaults(options);
  }
  if (has_graph(options) && options.neighbours == NeighbourSearch::kAuto) {
    options.neighbours =
        sample_count <= kMaxExactSearchSampleCount ? NeighbourSearch::kExact : NeighbourSearch::kApproximate;
  }
  return options;
}

FitOptions adapt_to_gpu(FitOptions resolved, const FitOptions& requested, Index sample_count) {
  if (sample_count > kMaxExactGpuSampleCount) return resolved;
  if (requested.pairs == Pairs::kAuto && resolved.pairs == Pairs::kSampled) resolved.pairs = Pairs::kExact;
  if (requested.neighbours == NeighbourSearch::kAuto && resolved.neighbours == NeighbourSearch::kApproximate)
    resolved.neighbours = NeighbourSearch::kExact;
  return resolved;
}

matrix::InputConstraints get_input_constraints(const FitOptions& options) {
  const bool accepts_zeros = !optimize::find_loss(options.loss).needs_positive_entries;
  return {.allows_negative = preprocess::accepts_negative_input(make_preprocessing_options(options, false)),
          .allows_zero = accepts_zeros,
          .allows_nan = options.missing != Missing::kNone,
          .allows_absent = accepts_zeros || options.missing == Missing::kAbsent};
}

preprocess::PreprocessingOptions make_preprocessing_options(const FitOptions& options, bool is_weighted) {
  const ModelEntry& model = find_model(options.model);
  return {.preprocess = options.preprocess,
          .normalize = options.normalize.value_or(model.defaults.normalize),
          .parameters = options.parameters,
          .accepts_negative_data = model.traits.accepts_negative_data,
          .keeps_empty_samples = model.traits.keeps_empty_samples,
          .has_nan = options.missing != Missing::kNone,
          .is_weighted = is_weighted};
}

parallel::MemoryRequirement estimate_memory(const FitOptions& options, const BlockShape& block,
                                            int thread_count) {
  return find_model(options.model).estimate_memory(options, block, thread_count);
}

}  // namespace ispnmf::models
