#include "optimize/solver_table.hpp"

#include <format>

#include <algorithm>

#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"
#include "optimize/rules/gradient.hpp"
#include "optimize/rules/hals.hpp"
#include "optimize/rules/hoyer.hpp"
#include "optimize/rules/least_squares.hpp"
#include "optimize/rules/local.hpp"
#include "optimize/rules/newton.hpp"
#include "optimize/rules/optimal_step.hpp"
#include "optimize/rules/pivoting.hpp"

namespace ispnmf::optimize {

template <class T>
std::span<const SolverEntry<T>> get_solver_table() {
  using namespace rules;
  static const std::vector<SolverEntry<T>> table{
      {"hals", apply_hals<T>, apply_hals<T>,
       kAcceptsPenalties | kAcceptsSparseness | kHasFusedKernel | kExtrapolated | kAcceptsStructureTerm},
      {"amu", apply_multiplicative_rule<T>, apply_multiplicative_rule<T>,
       kAcceptsPenalties | kExtrapolated | kMultiplicative | kAcceptsAnyLoss | kAcceptsStructureTerm},
      {"mu", apply_unit_step<T>, apply_unit_step<T>,
       kAcceptsPenalties | kMultiplicative | kAcceptsAnyLoss | kAcceptsStructureTerm},
      {"fgd", run_on_host<apply_optimal_step<T>>, run_on_host<apply_optimal_step<T>>,
       kAcceptsPenalties | kMultiplicative | kAcceptsStructureTerm | kOptimalStep},
      {"gd", run_on_host<apply_fixed_step<T>>, run_on_host<apply_fixed_step<T>>,
       kAcceptsPenalties | kAcceptsStructureTerm | kFixedStep},
      {"als", run_on_host<apply_clipped_least_squares<T>>, run_on_host<apply_clipped_least_squares<T>>,
       kAcceptsPenalties},
      {"gd-cls", run_on_host<apply_clipped_ridge<T>>, apply_multiplicative_rule<T>,
       kAcceptsPenalties | kMultiplicative},
      {"anls", run_on_host<apply_block_pivoting<T>>, run_on_host<apply_block_pivoting<T>>, kAcceptsPenalties},
      {"pg", run_on_host<apply_projected_gradient<T, false>>, run_on_host<apply_projected_gradient<T, false>>,
       kAcceptsPenalties},
      {"pg-lm", run_on_host<apply_projected_gradient<T, true>>,
       run_on_host<apply_projected_gradient<T, true>>, kAcceptsPenalties},
      {"newton", run_on_host<apply_projected_newton<T>>, run_on_host<apply_projected_newton<T>>,
       kAcceptsPenalties},
      {"local", apply_local_nmf_update<T>, apply_local_nmf_update<T>, kMultiplicative | kDefinesObjective,
       "kl"},
  };
  return table;
}

template <class T>
const SolverEntry<T>& find_solver(std::string_view name) {
  const std::span<const SolverEntry<T>> table = get_solver_table<T>();
  const auto entry = std::ranges::find(table, name, &SolverEntry<T>::name);
  if (entry != table.end()) return *entry;
  throw OptionError(
      "solver", std::format("must be one of {}, not '{}'",
                            join_values(table | std::views::transform(&SolverEntry<T>::name), "|"), name));
}

template <class T>
rules::UpdateRule<T> select_update_rule(const Problem<T>& problem, FactorKind factor_kind) {
  const FitOptions& options = problem.options;
  if (factor_kind == FactorKind::kW ? options.sparseness_w : options.sparseness_h)
    return rules::run_on_host<rules::apply_sparseness_constraint<T>>;
  if (factor_kind == FactorKind::kW && problem.has_signed_basis)
    return rules::run_on_host<rules::apply_least_squares<T>>;
  return factor_kind == FactorKind::kW ? find_solver<T>(options.solver).w_rule
                                       : find_solver<T>(options.solver).h_rule;
}

template std::span<const SolverEntry<float>> get_solver_table();
template const SolverEntry<float>& find_solver(std::string_view);
template const SolverEntry<double>& find_solver(std::string_view);
template rules::UpdateRule<float> select_update_rule(const Problem<float>&, FactorKind);
template rules::UpdateRule<double> select_update_rule(const Problem<double>&, FactorKind);

}  // namespace ispnmf::optimize
