#include "analysis/sweep_options.hpp"

#include <algorithm>
#include <format>

#include "models/fit_options.hpp"
#include "models/model_table.hpp"
#include "models/resolve.hpp"
#include "preprocess/step_table.hpp"

namespace ispnmf::analysis {
namespace {

/// The consensus compares every pair of the components of one rank.
constexpr Index kMaxComponentCount = 8192;

/// Binds an option of `ispnmf fit` to SweepOptions::fit. The other arguments, if not empty, replace its help.
Option<SweepOptions> reuse_fit_option(const std::string& name, const std::string& help = "",
                                      const std::string& value_name = "") {
  const Option<FitOptions>& option = *std::ranges::find(models::get_fit_option_table().get_options(), name,
                                                        [](const auto& item) { return item.spec.name; });
  OptionSpec spec = option.spec;
  spec.role = OptionRole::kModel;  // a sweep does not keep its iterates, so it cannot continue them
  if (!help.empty()) spec.help = help;
  if (!value_name.empty()) spec.value_name = value_name;
  return {spec, [option](SweepOptions& options, const Value& value) { option.set_value(options.fit, value); },
          [option](const SweepOptions& options) { return option.get_value(options.fit); }};
}

OptionTable<SweepOptions> build_rank_option_table() {
  OptionTable<SweepOptions> table;
  table.add_options(
      "Sweep",
      {bind_option(&SweepOptions::ranks,
                   {.name = "ranks",
                    .type = OptionType::kIntegerList,
                    .value_name = "LIST",
                    .range = {1, models::kMaxRank},
                    .help = "the ranks to try, as in 2:10, 5:50:5 (in steps of 5) or 4,8,16 (required)",
                    .is_required = true}),
       bind_option(&SweepOptions::restart_count,
                   {"restarts",
                    OptionType::kInteger,
                    "N",
                    {1, 1000},
                    "fits of each rank, each with its own start and held-out entries (default 10)"}),
       reuse_fit_option("model", "a sweep fits plain NMF", "nmf"),
       reuse_fit_option("loss", "", "frobenius|kl"), reuse_fit_option("missing")});
  for (const Option<FitOptions>& option : preprocess::bind_step_options<FitOptions>())
    table.add_options("Sweep", {reuse_fit_option(option.spec.name)});
  table.add_options(
      "Sweep",
      {reuse_fit_option("normalize", "scale each sample to unit length (default none)"),
       reuse_fit_option("seed"), reuse_fit_option("max-iter", "each fit's iteration limit (default 500)"),
       reuse_fit_option("tol",
                        "each fit's relative change per iteration that counts as converged (default 5e-5)")});
  return table;
}

void validate_sweep_options(SweepOptions options) {
  if (options.ranks.empty()) throw OptionError("ranks", "is empty; it must list at least one rank");
  options.fit.missing = Missing::kNone;  // the only variant that a sweep accepts
  options.fit.seed = 0;                  // every 64-bit seed is valid
  get_rank_option_table().validate_options(options);
  if (std::ranges::adjacent_find(options.ranks, std::greater_equal()) != options.ranks.end())
    throw OptionError("ranks",
                      std::format("must be strictly ascending, not '{}'", join_values(options.ranks, ",")));
  if (const models::ModelEntry& model = models::find_model(options.fit.model);
      !model.traits.supports_rank_selection) {
    throw OptionError("model",
                      std::format("is {}, but rank selection requires --model nmf; the selected rank also "
                                  "suits the other models",
                                  model.name));
  }
  if (options.fit.loss != kFrobenius && options.fit.loss != kKullbackLeibler)
    throw OptionError("loss", std::format("is {}, but rank selection requires frobenius or kl",
                                          models::format_loss(options.fit.loss)));
  if (const std::vector<std::string> variants = models::list_active_variants(options.fit); !variants.empty())
    throw OptionError(variants.front(), "does not apply to rank selection");
}

}  // namespace

const OptionTable<SweepOptions>& get_rank_option_table() {
  static const OptionTable<SweepOptions> table = build_rank_option_table();
  return table;
}

SweepOptions resolve_options(SweepOptions options, Index feature_count, Index sample_count) {
  validate_sweep_options(options);
  if (options.ranks.back() * options.restart_count > kMaxComponentCount) {
    throw OptionError("restarts",
                      std::format("{} at rank {} exceeds the limit of {} components; lower the restart count",
                                  options.restart_count, options.ranks.back(), kMaxComponentCount));
  }
  if (options.ranks.front() > std::min(feature_count, sample_count)) {
    throw OptionError("ranks", std::format("starts at {}, but {} samples of {} features allow at most {}",
                                           options.ranks.front(), sample_count, feature_count,
                                           std::min(feature_count, sample_count)));
  }
  options.fit.rank = std::min({options.ranks.back(), feature_count, sample_count});
  options.fit.init = Init::kRandom;
  options.fit = models::resolve_options(options.fit, feature_count, sample_count, options.is_weighted);
  return options;
}

Attributes encode_rank_identity(const SweepOptions& resolved_options) {
  Attributes identity = get_rank_option_table().encode_options(resolved_options, OptionRole::kModel);
  // The default is not stored, so that files without this option keep their identity.
  if (resolved_options.fit.missing == Missing::kNone) identity["missing"] = "";
  return identity;
}

}  // namespace ispnmf::analysis
