#pragma once

#include <span>
#include <string_view>

#include "optimize/problem.hpp"
#include "optimize/rules/rule.hpp"

namespace ispnmf::optimize {

enum SolverTrait : unsigned {
  kExtrapolated = 1U << 0,    ///< adds momentum, and rejects a step that increases the objective
  kMultiplicative = 1U << 1,  ///< needs non-negative data and strictly positive initial factors
  kAcceptsAnyLoss =
      1U << 2,  ///< needs only the gradient of the loss, so accepts any loss, weights and missing entries
  kAcceptsStructureTerm = 1U << 3,  ///< also solves the structure-preserving model
  kOptimalStep = 1U << 4,  ///< with the structure term, runs a line search along the multiplicative direction
  kFixedStep = 1U << 5,    ///< accepts --step
  kDefinesObjective = 1U << 6,   ///< defines a separate objective, which fixes the scales of the factors
  kAcceptsPenalties = 1U << 7,   ///< accepts penalties and --fix-w
  kAcceptsSparseness = 1U << 8,  ///< accepts --sparseness-w and --sparseness-h
  kHasFusedKernel = 1U << 9,     ///< is HALS, which has a single-pass implementation
};

/// A value of --solver, with one update rule for each factor.
template <class T>
struct SolverEntry {
  std::string_view name;
  rules::UpdateRule<T> h_rule;
  rules::UpdateRule<T> w_rule;
  unsigned traits = 0;
  std::string_view loss_name =
      "frobenius";  ///< the only accepted loss, unless the traits have kAcceptsAnyLoss

  bool has_trait(SolverTrait trait) const { return (traits & trait) != 0; }
};

template <class T = float>
std::span<const SolverEntry<T>> get_solver_table();

/// Returns the solver called `name`. Throws OptionError if there is none.
template <class T = float>
const SolverEntry<T>& find_solver(std::string_view name);

/// Returns the update rule for one factor: that of the solver, unless a signed basis or a sparseness
/// constraint requires another.
template <class T>
rules::UpdateRule<T> select_update_rule(const Problem<T>& problem, FactorKind factor_kind);

}  // namespace ispnmf::optimize
