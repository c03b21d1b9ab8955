#include "models/fit_options.hpp"

#include <format>
#include <ranges>

#include "models/keywords.hpp"
#include "models/model_table.hpp"
#include "models/option_helpers.hpp"
#include "models/validation.hpp"
#include "optimize/loss_table.hpp"
#include "optimize/penalty_table.hpp"
#include "optimize/solver_table.hpp"
#include "preprocess/step_table.hpp"

namespace ispnmf::models {
namespace {

using FitOptionList = std::vector<Option<FitOptions>>;

Keywords<double> list_loss_keywords() {
  Keywords<double> keywords;
  for (const auto& loss : optimize::get_loss_table()) keywords.emplace_back(loss.name, loss.key);
  return keywords;
}

FitOptionList declare_model_options() {
  Keywords<Model> model_keywords;
  for (const ModelEntry& model : get_model_table()) model_keywords.emplace_back(model.name, model.id);
  FitOptionList options{
      bind_option(&FitOptions::rank, {.name = "rank",
                                      .type = OptionType::kInteger,
                                      .value_name = "R",
                                      .range = {1, kMaxRank},
                                      .help = "the number of components (required, unless --init is a table)",
                                      .short_name = 'r'}),
      bind_keyword_option(
          &FitOptions::model, "model", model_keywords,
          "structure-preserving NMF (default), plain NMF, semi-NMF for data of any sign, or a baseline"),
      bind_option(&FitOptions::clusters,
                  {"clusters",
                   OptionType::kInteger,
                   "K|auto",
                   {0, 65536},
                   "group the samples by their embedding; auto proposes a number"},
                  {{"auto", kAutoClusters}}),
      bind_keyword_option(&FitOptions::clusterer, "clusterer", kClustererKeywords,
                          "how to group them (default for isp: auto, the better of k-means and average "
                          "linkage; else kmeans)")};
  options.append_range(preprocess::bind_step_options<FitOptions>());
  options.push_back(bind_keyword_option(&FitOptions::normalize, "normalize", kNormalizeKeywords,
                                        "scale each sample to unit length (default l2 for isp, else none)"));
  options.push_back(bind_option(&FitOptions::loss,
                                {"loss",
                                 OptionType::kReal,
                                 join_values(list_names(optimize::get_loss_table()), "|") + "|BETA",
                                 {-1, 4},
                                 "the measure of misfit (default frobenius)"},
                                list_loss_keywords()));
  return options;
}

/// Declares the weight of a penalty, which is stored in FitOptions::penalties.
Option<FitOptions> bind_penalty_weight(const std::string& name, const std::string& help) {
  return {
      {name, OptionType::kReal, "WEIGHT", {0, kMaxTermWeight}, help},
      [name](FitOptions& options, const Value& value) { options.penalties[name] = std::get<double>(value); },
      [name](const FitOptions& options) {
        return options.penalties.contains(name) ? std::optional<Value>(options.penalties.at(name))
                                                : std::nullopt;
      }};
}

FitOptionList declare_variant_options() {
  FitOptionList options;
  for (const auto& penalty : optimize::get_penalty_table()) {
    options.push_back(bind_penalty_weight(std::string(penalty.name), std::string(penalty.help)));
    options.append_range(penalty.options);
  }
  options.append_range(get_constraint_options());
  const Keywords<Missing> missing_keywords{
      {"none", Missing::kNone}, {"nan", Missing::kNan}, {"absent", Missing::kAbsent}};
  options.push_back(bind_keyword_option(
      &FitOptions::missing, "missing", missing_keywords,
      "leave out entries that are NaN, or also those that a sparse matrix does not store"));
  return options;
}

/// Declares --init. A value that is not a keyword names a file, which the caller reads.
Option<FitOptions> declare_init_option() {
  const Keywords<Init> keywords{{"nndsvd", Init::kNndsvd}, {"random", Init::kRandom}};
  Option<FitOptions> option =
      bind_option(&FitOptions::init,
                  {"init",
                   OptionType::kString,
                   "nndsvd|random|FILE",
                   {},
                   "the start (default nndsvd), an earlier result, or a table with a column per component"},
                  keywords);
  option.set_value = [keywords](FitOptions& options, const Value& value) {
    options.init = find_keyword_value(keywords, value).value_or(Init::kGiven);
  };
  return option;
}

/// Declares --fix-w. The keyword "all" lists every column, so the rank must be parsed first.
Option<FitOptions> declare_fix_w_option() {
  Option<FitOptions> option =
      bind_option(&FitOptions::fix_w, {"fix-w",
                                       OptionType::kIntegerList,
                                       "all|LIST",
                                       {0, kMaxRank - 1},
                                       "fix these columns of the W of --init, as in 0,3-5",
                                       {"all"}});
  option.set_value = [](FitOptions& options, const Value& value) {
    options.fix_w = value == Value("all")
                        ? std::views::iota(Index{0}, options.rank) | std::ranges::to<std::vector>()
                        : std::get<std::vector<Index>>(value);
  };
  return option;
}

FitOptionList declare_solver_options() {
  const std::vector<std::string_view> solver_names = list_names(optimize::get_solver_table());
  return {
      bind_option(&FitOptions::solver, {.name = "solver",
                                        .type = OptionType::kString,  // an empty string selects the default

                                        .value_name = "NAME",
                                        .help = join_values(solver_names, ", ") +
                                                " (default hals, or amu for other losses and weights)",
                                        .keywords = std::ranges::to<std::vector<std::string>>(solver_names)}),
      bind_option(&FitOptions::step,
                  {"step",
                   OptionType::kReal,
                   "S",
                   {1e-12, 1e6},
                   "for gd, over the largest curvature (default 1; from 2 on it may diverge)"}),
      declare_init_option(),
      bind_keyword_option(&FitOptions::neighbours, "neighbours", kNeighbourSearchKeywords,
                          "the neighbour search, for isp and --graph (auto: exact up to 15,000 samples)"),
      bind_seed_option<FitOptions>(),
      bind_option(&FitOptions::max_iter, {"max-iter",
                                          OptionType::kInteger,
                                          "N",
                                          {1, 1e9},
                                          "the iteration limit (default 500)",
                                          {},
                                          OptionRole::kStopping}),
      bind_option(
          &FitOptions::tol,
          {"tol",
           OptionType::kReal,
           "T",
           {0, 1},
           "converged when the objective changes by less than this fraction per iteration (default 5e-4 "
           "for isp, 1e-6 for svd and pca, else 5e-5; 0: never)",
           {},
           OptionRole::kStopping})};
}

OptionTable<FitOptions> build_fit_option_table() {
  OptionTable<FitOptions> table;
  table.add_options("Model", declare_model_options());
  for (const ModelEntry& model : get_model_table()) {
    for (const Option<FitOptions>& option : model.options) {
      // Several models may declare the same option.
      if (!std::ranges::contains(table.get_options(), option.spec.name,
                                 [](const auto& item) { return item.spec.name; }))
        table.add_options(model.option_group_title, {option});
    }
  }
  table.add_options("Variants (each weight is free of the data's scale and size; configs/ has named ones)",
                    declare_variant_options());
  table.add_options("Solver", declare_solver_options());

  return table;
}

}  // namespace

const OptionTable<FitOptions>& get_fit_option_table() {
  static const OptionTable<FitOptions> table = build_fit_option_table();
  return table;
}

const std::vector<Option<FitOptions>>& get_constraint_options() {
  static const FitOptionList options{
      bind_option(&FitOptions::sparseness_w, {"sparseness-w",
                                              OptionType::kReal,
                                              "S",
                                              {0, 1},
                                              "Hoyer's sparseness of each column of W, from 0 to 1"}),
      bind_option(
          &FitOptions::sparseness_h,
          {"sparseness-h", OptionType::kReal, "S", {0, 1}, "the same, of each component's coefficients"}),
      declare_fix_w_option()};
  return options;
}

Attributes encode_fit_identity(const FitOptions& resolved_options) {
  Attributes identity = get_fit_option_table().encode_options(resolved_options, OptionRole::kModel);
  if (resolved_options.init == Init::kGiven) identity.erase("init");
  // These two remain "auto" after resolution only if the fit does not use them.
  if (resolved_options.pairs == Pairs::kAuto) identity.erase("pairs");
  if (resolved_options.neighbours == NeighbourSearch::kAuto) identity.erase("neighbours");
  return identity;
}

FitOptions decode_fit_options(const Attributes& stored_options) {
  FitOptions options = parse_stored_options(get_fit_option_table(), stored_options);
  options.normalize = options.normalize.value_or(Normalize::kNone);
  return options;
}

std::string format_loss(double key) {
  return find_keyword(list_loss_keywords(), key).value_or(format_value(key));
}

std::string describe_batch_handling(const FitOptions& options) {
  if (!has_graph(options))
    return std::format("--model {} does not align the batches; --model isp does",
                       find_model(options.model).name);
  return can_use_batch_bases(options)
             ? "the batches are aligned through the neighbours, and each has its own offset of W"
             : "the batches are aligned through the neighbours; with these options they share one W";
}

std::string describe_fit(const FitOptions& options) {
  const ModelEntry& model = find_model(options.model);
  std::vector<std::string> details;
  if (model.describe_options != nullptr) details.push_back(model.describe_options(options));
  if (options.loss != FitOptions{}.loss) details.push_back("loss " + format_loss(options.loss));
  for (const auto& [name, weight] : options.penalties)
    details.push_back(std::format("{} {:g}", name, weight));
  if (!options.solver.empty()) details.push_back("solver " + options.solver);
  std::erase(details, "");
  const std::string title = std::format("{} of rank {}", model.title, options.rank);
  return details.empty() ? title : std::format("{} ({})", title, join_values(details, ", "));
}

}  // namespace ispnmf::models
