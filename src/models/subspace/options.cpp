#include "models/subspace/options.hpp"

#include <format>

#include "models/keywords.hpp"
#include "models/option_helpers.hpp"
#include "models/subspace/method_table.hpp"
#include "preprocess/step_table.hpp"

namespace ispnmf::subspace {
namespace {

Keywords<SubspaceMethod> list_method_keywords() {
  Keywords<SubspaceMethod> keywords;
  for (const auto& method : get_method_table()) keywords.emplace_back(method.name, method.id);
  return keywords;
}

OptionTable<SubspaceOptions> build_subspace_option_table() {
  OptionTable<SubspaceOptions> table;
  table.add_options(
      "Model",
      {bind_option(&SubspaceOptions::clusters, {.name = "clusters",
                                                .type = OptionType::kInteger,
                                                .value_name = "K",
                                                .range = {1, INT32_MAX},
                                                .help = "the number of subspaces (required)",
                                                .is_required = true}),
       models::bind_keyword_option(
           &SubspaceOptions::method, "method", list_method_keywords(),
           std::format("MF-LDLRR (default) or a baseline; ssc takes at most {} samples", kMaxSscSampleCount)),
       bind_option(&SubspaceOptions::lambda,
                   {"lambda",
                    OptionType::kReal,
                    "WEIGHT",
                    {1e-6, 1e9},
                    "of the errors: higher for cleaner data (default 2; lrsc 15.625; ssc 20)"})});
  table.add_options("Model", preprocess::bind_step_options<SubspaceOptions>());
  table.add_options(
      "Model",
      {models::bind_keyword_option(
          &SubspaceOptions::normalize, "normalize", models::kNormalizeKeywords,
          "l2 if the samples' lengths mean nothing; the outlier score then ignores them (default none)")});
  table.add_options("Low-rank methods (all but ssc)", get_low_rank_options());
  table.add_options(
      "Solver",
      {models::bind_seed_option<SubspaceOptions>(),
       bind_option(&SubspaceOptions::max_iter, {"max-iter",
                                                OptionType::kInteger,
                                                "N",
                                                {1},
                                                "the iteration limit (default 300; ssc 150)",
                                                {},
                                                OptionRole::kStopping}),
       bind_option(&SubspaceOptions::tol,
                   {"tol",
                    OptionType::kReal,
                    "T",
                    {},
                    "converged when the constraints hold to this fraction (default 1e-4; ssc 2e-4; 0: never)",
                    {},
                    OptionRole::kStopping})});
  return table;
}

}  // namespace

const OptionTable<SubspaceOptions>& get_subspace_option_table() {
  static const OptionTable<SubspaceOptions> table = build_subspace_option_table();
  return table;
}

const std::vector<Option<SubspaceOptions>>& get_low_rank_options() {
  static const std::vector<Option<SubspaceOptions>> options{
      bind_option(&SubspaceOptions::subspace_dim,
                  {"subspace-dim",
                   OptionType::kInteger,
                   "D",
                   {1},
                   "the expected dimension of a subspace (default 9, which suits faces)"}),
      bind_option(&SubspaceOptions::row_space,
                  {"row-space",
                   OptionType::kInteger,
                   "Q",
                   {1},
                   "how many leading singular vectors may represent the samples (default 2 K (D + 1))"}),
      bind_option(&SubspaceOptions::graph_neighbours,
                  {"graph-neighbours",
                   OptionType::kInteger,
                   "T",
                   {1},
                   "each sample's edges (default samples / 2K, kept within 5 to 30)"}),
      models::bind_keyword_option(&SubspaceOptions::neighbours, "neighbours",
                                  models::kNeighbourSearchKeywords,
                                  "the search for them (auto: exact up to 30,000 samples)")};
  return options;
}

Attributes encode_subspace_identity(const SubspaceOptions& resolved_options) {
  Attributes identity = get_subspace_option_table().encode_options(resolved_options, OptionRole::kModel);
  if (!find_method(resolved_options.method).is_low_rank) {
    for (const Option<SubspaceOptions>& option : get_low_rank_options()) identity.erase(option.spec.name);
  }
  return identity;
}

std::string get_method_name(SubspaceMethod method) {
  return std::string(find_method(method).name);
}

bool is_iterative(SubspaceMethod method) {
  return find_method(method).is_iterative;
}

}  // namespace ispnmf::subspace
