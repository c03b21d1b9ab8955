#include "models/model_table.hpp"

#include "ispnmf/transform.hpp"
#include "models/fit_options.hpp"
#include "models/resolve.hpp"
#include "optimize/loss_table.hpp"
#include "optimize/penalty_table.hpp"
#include "optimize/solver_table.hpp"
#include "support/mpi/fitting.hpp"

namespace ispnmf::test {
namespace {

FitOptions parse_fit_options(const Attributes& values, std::string_view model_name) {
  Attributes all_values = values;
  all_values.insert({{"rank", Index{3}}, {"model", std::string(model_name)}, {"max-iter", Index{3}}});
  return models::get_fit_option_table().parse_options(all_values);
}

bool is_accepted(const FitOptions& options, bool is_weighted = false) {
  try {
    models::validate_fit_options(options, is_weighted);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

TEST(ModelTable, EveryModelFitsAndTransformsWithEachListedLoss) {
  const Matrix<double> local_samples = slice_columns(make_random_matrix(10, 40, 1), get_local_range(40));
  for (const models::ModelEntry& entry : models::get_model_table()) {
    for (const std::string_view loss_name : entry.traits.losses) {
      SCOPED_TRACE(std::format("{} {}", entry.name, loss_name));
      const std::string loss(loss_name == optimize::kGenericLossName ? "1.5" : loss_name);
      const auto model =
          fit(get_world().get_handle(), local_samples, parse_fit_options({{"loss", loss}}, entry.name));
      EXPECT_EQ(model.options.model, entry.id);
      EXPECT_LT(model.history.relative_error.back(), 1);
      EXPECT_LT(transform(get_world().get_handle(), model, local_samples).relative_error, 1);
    }
  }
}

TEST(ModelTable, EveryModelAcceptsExactlyWhatItsTraitsList) {
  for (const models::ModelEntry& entry : models::get_model_table()) {
    SCOPED_TRACE(entry.name);
    const models::ModelTraits& traits = entry.traits;
    const auto expect_acceptance = [&](const Attributes& values, bool is_expected) {
      EXPECT_EQ(is_accepted(parse_fit_options(values, entry.name)), is_expected)
          << testing::PrintToString(values);
    };
    for (const auto& loss : optimize::get_loss_table())
      expect_acceptance({{"loss", std::string(loss.name)}}, std::ranges::contains(traits.losses, loss.name));
    expect_acceptance({{"loss", 0.5}}, std::ranges::contains(traits.losses, optimize::kGenericLossName));
    for (const auto& solver : optimize::get_solver_table()) {
      expect_acceptance({{"solver", std::string(solver.name)}, {"loss", std::string(solver.loss_name)}},
                        std::ranges::contains(traits.solvers, solver.name));
    }
    for (const auto& penalty : optimize::get_penalty_table())
      expect_acceptance({{std::string(penalty.name), 0.1}},
                        std::ranges::contains(traits.penalties, penalty.name));
    for (const auto& option : models::get_constraint_options())
      expect_acceptance({{option.spec.name, "1"}, {"init", "init.h5"}},
                        std::ranges::contains(traits.constraints, option.spec.name));
    expect_acceptance({{"init", "random"}}, traits.accepts_initialization);
    expect_acceptance({{"missing", "nan"}}, traits.accepts_weights);
    expect_acceptance({{"lambda", 1.0}}, entry.name == "isp");
    expect_acceptance({{"step", 1.0}}, false);
    expect_acceptance({{"graph-neighbours", Index{4}}}, false);
    EXPECT_EQ(is_accepted(parse_fit_options({}, entry.name), true), traits.accepts_weights);
  }
}

TEST(ModelTable, RejectsAModelWithoutAnEntry) {
  FitOptions options = parse_fit_options({}, "nmf");
  options.model = static_cast<Model>(models::get_model_table().size());
  EXPECT_FALSE(is_accepted(options));
}

TEST(ModelTable, FusedKernelRunsOnlyWithoutVariants) {
  const auto uses_fused_kernel = [](const Attributes& values, std::string_view model_name) {
    return models::can_use_fused_hals(models::resolve_options(parse_fit_options(values, model_name), 10, 40));
  };
  EXPECT_TRUE(uses_fused_kernel({}, "nmf"));
  EXPECT_FALSE(uses_fused_kernel({}, "semi"));
  EXPECT_FALSE(uses_fused_kernel({{"l2", 0.1}}, "nmf"));
  EXPECT_FALSE(uses_fused_kernel({{"sparseness-w", 0.5}}, "nmf"));
  EXPECT_FALSE(uses_fused_kernel({{"solver", "anls"}}, "nmf"));
}

TEST(FitOptionTable, IdentityMatchesFormatVersion1) {
  const FitOptions options = models::resolve_options(
      parse_fit_options(
          {{"loss", "0.0005"}, {"init", "init.h5"}, {"fix-w", "all"}, {"clusters", "auto"}, {"l2", "1"}},
          "nmf"),
      10, 40);
  Attributes identity = models::encode_fit_identity(options);
  std::erase_if(identity, [](const auto& option) { return option.second == Value(""); });
  const Attributes expected{{"rank", Index{3}},      {"model", "nmf"},       {"solver", "amu"},
                            {"loss", "0.0005"},      {"missing", "none"},    {"clusters", "auto"},
                            {"clusterer", "kmeans"}, {"preprocess", "none"}, {"normalize", "none"},
                            {"fix-w", "0,1,2"},      {"seed", Index{0}},     {"l2", 1.0}};
  EXPECT_EQ(identity, expected);
}

TEST(FitOptionTable, AcceptsEverySeedAndRejectsUndeclaredParameters) {
  FitOptions options = parse_fit_options({}, "nmf");
  options.seed = UINT64_MAX;
  EXPECT_EQ(
      models::decode_fit_options(models::encode_fit_identity(models::resolve_options(options, 10, 40))).seed,
      UINT64_MAX);
  options.parameters["undeclared"] = 1.0;
  EXPECT_FALSE(is_accepted(options));
}

}  // namespace
}  // namespace ispnmf::test
