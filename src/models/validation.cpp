#include "models/validation.hpp"

#include <algorithm>
#include <format>

#include "cluster/clusterers.hpp"
#include "models/fit_options.hpp"
#include "models/keywords.hpp"
#include "models/model_table.hpp"
#include "models/option_helpers.hpp"
#include "optimize/loss_table.hpp"
#include "optimize/penalty_table.hpp"
#include "optimize/solver_table.hpp"

namespace ispnmf::models {
namespace {

using optimize::PenaltyTraits;
using SolverEntry = optimize::SolverEntry<float>;

/// An option that is in use, as an error message names it.
struct OptionUsage {
  std::string name;
  std::string value = {};
};

OptionUsage get_loss_usage(const FitOptions& options) {
  return {"loss", format_loss(options.loss)};
}

/// Returns the option that gives the entries weights, if there is one.
std::optional<OptionUsage> find_weights_usage(const FitOptions& options, bool is_weighted) {
  if (is_weighted) return OptionUsage{"weights", "or --uncertainties"};
  if (options.missing != Missing::kNone) return OptionUsage{"missing"};
  return std::nullopt;
}

[[noreturn]] void throw_option_error(const OptionUsage& usage, const std::string& reason) {
  throw OptionError(usage.name, usage.value.empty() ? reason : usage.value + " " + reason);
}

void require_condition(bool is_satisfied, const OptionUsage& usage, const std::string& condition) {
  if (!is_satisfied) throw_option_error(usage, "applies only with " + condition);
}

/// Throws OptionError unless `selected_entry`, the entry of `table` that the option `selector` selects,
/// accepts `usage`. The message lists the entries that accept it.
template <class Entry, class Predicate>
void require_support(const OptionUsage& usage, std::string_view selector, const Entry& selected_entry,
                     std::span<const Entry> table, const Predicate& accepts_usage) {
  if (accepts_usage(selected_entry)) return;
  throw_option_error(
      usage, std::format("does not work with --{0} {1}; it requires --{0} {2}", selector, selected_entry.name,
                         join_values(select_names(table, accepts_usage), "|")));
}

bool has_penalty_with(const FitOptions& options, bool PenaltyTraits::* trait) {
  return std::ranges::any_of(options.penalties | std::views::keys, [&](const std::string& name) {
    return optimize::find_penalty(name).traits.*trait;
  });
}

void validate_model_support(const FitOptions& options, bool is_weighted) {
  const ModelEntry& model = find_model(options.model);
  const auto require_model = [&](const OptionUsage& usage, const auto& accepts_usage) {
    require_support(usage, "model", model, get_model_table(), accepts_usage);
  };
  const auto require_listed = [&](const OptionUsage& usage, auto ModelTraits::* allow_list,
                                  std::string_view name) {
    require_model(usage, [&](const ModelEntry& entry) {
      return std::ranges::contains(entry.traits.*allow_list, name);
    });
  };

  for (const ModelEntry& declaring_model : get_model_table()) {
    for (const Option<FitOptions>& option : declaring_model.options) {
      if (!is_option_set(option, options)) continue;
      require_model({option.spec.name}, [&](const ModelEntry& entry) {
        return std::ranges::contains(entry.options, option.spec.name,
                                     [](const auto& item) { return item.spec.name; });
      });
    }
  }
  require_listed(get_loss_usage(options), &ModelTraits::losses, optimize::find_loss(options.loss).name);
  if (const std::optional<OptionUsage> weights_usage = find_weights_usage(options, is_weighted))
    require_model(*weights_usage, [](const ModelEntry& entry) { return entry.traits.accepts_weights; });
  for (const std::string& name : options.penalties | std::views::keys)
    require_listed({name}, &ModelTraits::penalties, name);
  for (const Option<FitOptions>& option : get_constraint_options()) {
    if (is_option_set(option, options))
      require_listed({option.spec.name}, &ModelTraits::constraints, option.spec.name);
  }
  if (options.init != FitOptions{}.init)
    require_model({"init"}, [](const ModelEntry& entry) { return entry.traits.accepts_initialization; });
  if (!options.solver.empty() || !model.traits.solvers.empty()) {
    const std::string solver = select_solver_name(options, is_weighted);
    require_listed({"solver", solver}, &ModelTraits::solvers, solver);
  }
  if (model.validate_options != nullptr) model.validate_options(options);
}

void validate_solver_support(const FitOptions& options, bool is_weighted) {
  const SolverEntry& solver = optimize::find_solver(select_solver_name(options, is_weighted));
  const auto require_trait = [&](const OptionUsage& usage, optimize::SolverTrait trait) {
    require_support(usage, "solver", solver, optimize::get_solver_table(),
                    [=](const SolverEntry& entry) { return entry.has_trait(trait); });
  };

  require_support(get_loss_usage(options), "solver", solver, optimize::get_solver_table(),
                  [&](const SolverEntry& entry) {
                    return entry.has_trait(optimize::kAcceptsAnyLoss) ||
                           entry.loss_name == optimize::find_loss(options.loss).name;
                  });
  if (const std::optional<OptionUsage> weights_usage = find_weights_usage(options, is_weighted))
    require_trait(*weights_usage, optimize::kAcceptsAnyLoss);
  for (const std::string& name : options.penalties | std::views::keys)
    require_trait({name}, optimize::kAcceptsPenalties);
  if (!options.fix_w.empty()) require_trait({"fix-w"}, optimize::kAcceptsPenalties);
  if (options.sparseness_w) require_trait({"sparseness-w"}, optimize::kAcceptsSparseness);
  if (options.sparseness_h) require_trait({"sparseness-h"}, optimize::kAcceptsSparseness);
  if (options.step) require_trait({"step"}, optimize::kFixedStep);
}

void validate_penalty_support(const FitOptions& options, bool is_weighted) {
  for (const auto& penalty : optimize::get_penalty_table()) {
    const std::string name(penalty.name);
    const bool is_active = options.penalties.contains(name);
    for (const Option<FitOptions>& option : penalty.options)
      require_condition(is_active || !is_option_set(option, options), {option.spec.name}, "--" + name);
    if (!is_active) continue;

    const auto require_trait = [&](const OptionUsage& usage, bool has_trait) {
      if (!has_trait) throw_option_error(usage, "does not work with --" + name);
    };
    if (!optimize::find_loss(options.loss).is_quadratic)
      require_trait(get_loss_usage(options), penalty.traits.accepts_any_loss);
    if (const std::optional<OptionUsage> weights_usage = find_weights_usage(options, is_weighted))
      require_trait(*weights_usage, penalty.traits.accepts_weights);
    if (options.sparseness_h) require_trait({"sparseness-h"}, penalty.traits.accepts_sparseness_h);
  }
}

void validate_clusterer(const FitOptions& options) {
  require_condition(options.clusters == kAutoClusters || !options.parameters.contains("resolution"),
                    {"resolution"}, "--clusters auto");
  if (!options.clusterer) return;
  const OptionUsage usage{"clusterer", find_keyword(kClustererKeywords, *options.clusterer).value_or("")};
  require_condition(options.clusters != 0, usage, "--clusters");
  require_condition(
      options.clusterer == Clusterer::kKmeans || options.clusters <= cluster::kMaxLinkageClusterCount, usage,
      std::format("up to {} clusters", cluster::kMaxLinkageClusterCount));
  require_condition(options.clusterer != Clusterer::kStrongest || options.clusters == options.rank, usage,
                    "as many --clusters as the rank");
}

void validate_fixed_columns(const FitOptions& options) {
  if (options.fix_w.empty()) return;
  if (const Index max_column_index = std::ranges::max(options.fix_w); max_column_index >= options.rank)
    throw OptionError("fix-w", std::format("lists column {}, but rank {} has columns 0 to {}",
                                           max_column_index, options.rank, options.rank - 1));
  require_condition(options.init == Init::kGiven, {"fix-w"}, "--init FILE");
}

}  // namespace

void validate_fit_options(const FitOptions& options, bool is_weighted) {
  validate_option_ranges(get_fit_option_table(), options);
  for (const std::string& name : options.penalties | std::views::keys)
    optimize::find_penalty(name);                                      // throws if unknown
  if (!options.solver.empty()) optimize::find_solver(options.solver);  // throws if unknown
  validate_model_support(options, is_weighted);
  if (find_model(options.model).traits.solvers.empty()) {
    require_condition(!options.step, {"step"}, "--solver gd");
  } else {
    validate_solver_support(options, is_weighted);
  }
  validate_penalty_support(options, is_weighted);
  validate_clusterer(options);
  validate_fixed_columns(options);
  require_condition(options.neighbours == NeighbourSearch::kAuto || has_graph(options), {"neighbours"},
                    "--model isp or --graph");
}

void validate_input_layout(const FitOptions& options, bool is_sparse) {
  if (options.missing == Missing::kAbsent && !is_sparse) {
    throw OptionError(
        "missing",
        "absent requires sparse input; in dense input, mark missing entries as NaN and pass --missing nan");
  }
}

std::string select_solver_name(const FitOptions& options, bool is_weighted) {
  if (!options.solver.empty()) return options.solver;
  return optimize::find_loss(options.loss).is_quadratic && !find_weights_usage(options, is_weighted) ? "hals"
                                                                                                     : "amu";
}

bool has_graph(const FitOptions& options) {
  return find_model(options.model).traits.needs_graph ||
         has_penalty_with(options, &PenaltyTraits::needs_graph);
}

bool needs_labels(const FitOptions& options) {
  return has_penalty_with(options, &PenaltyTraits::needs_labels);
}

std::vector<std::string> list_active_variants(const FitOptions& options) {
  auto names = options.penalties | std::views::keys | std::ranges::to<std::vector<std::string>>();
  for (const Option<FitOptions>& option : get_constraint_options()) {
    if (is_option_set(option, options)) names.push_back(option.spec.name);
  }
  if (options.missing != Missing::kNone) names.emplace_back("missing");
  return names;
}

bool can_use_batch_bases(const FitOptions& options) {
  return find_model(options.model).traits.accepts_batch_bases && can_use_fused_hals(options);
}

bool can_use_fused_hals(const FitOptions& options) {
  return find_model(options.model).traits.accepts_fused_hals && !options.solver.empty() &&
         optimize::find_solver(options.solver).has_trait(optimize::kHasFusedKernel) &&
         list_active_variants(options).empty();
}

}  // namespace ispnmf::models
