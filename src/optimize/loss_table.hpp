#pragma once

#include <span>
#include <string_view>

#include "optimize/loss.hpp"

namespace ispnmf::optimize {

/// The name of the entry for a beta divergence that the table does not list.
inline constexpr std::string_view kGenericLossName = "beta";

/// A value of --loss.
template <class T>
struct LossEntry {
  std::string_view name;
  double
      key;  ///< the value of FitOptions::loss: `beta` for a beta divergence, and otherwise a number above 4
  double beta;  ///< the degree of homogeneity, which determines the exponent of a multiplicative update
  std::unique_ptr<Loss<T>> (*create_loss)(const Problem<T>& problem);
  bool is_quadratic = false;            ///< true if the subproblem of each factor is a least-squares problem
  bool needs_positive_entries = false;  ///< true if the loss is infinite at a zero entry of X
};

/// Returns the named losses.
template <class T = float>
std::span<const LossEntry<T>> get_loss_table();

/// Returns the named loss with `key`, or otherwise the generic beta divergence with beta = `key`.
template <class T = float>
LossEntry<T> find_loss(double key);

template <class T>
std::unique_ptr<Loss<T>> make_loss(const Problem<T>& problem) {
  return find_loss<T>(problem.options.loss).create_loss(problem);
}

}  // namespace ispnmf::optimize
