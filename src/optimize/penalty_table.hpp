#pragma once

#include <span>
#include <string_view>

#include "core/option_table.hpp"
#include "ispnmf/options.hpp"
#include "optimize/penalties/penalty.hpp"

namespace ispnmf::optimize {

/// The inputs that a penalty needs, and the options that it may be combined with.
struct PenaltyTraits {
  bool accepts_any_loss = false;      ///< if false, the loss must be quadratic
  bool accepts_weights = false;       ///< also covers missing entries
  bool accepts_sparseness_h = false;  ///< false if the penalty couples the samples
  bool needs_graph = false;
  bool needs_labels = false;
};

/// A row of the penalty table. `name` is also the option that sets the penalty's weight.
template <class T>
struct PenaltyEntry {
  std::string_view name;
  std::string_view help;
  FactorKind factor_kind;
  penalties::PenaltyFunction<T> evaluate_penalty;
  PenaltyTraits traits = {};
  std::vector<Option<FitOptions>> options = {};  ///< besides the weight; valid only with this penalty
  void (*set_defaults)(FitOptions& options) = nullptr;
};

template <class T = float>
std::span<const PenaltyEntry<T>> get_penalty_table();

/// Returns the penalty called `name`. Throws InputError if there is none.
template <class T = float>
const PenaltyEntry<T>& find_penalty(std::string_view name);

}  // namespace ispnmf::optimize
