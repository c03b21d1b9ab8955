#include "optimize/penalty_table.hpp"

#include <format>

#include "ispnmf/error.hpp"
#include "optimize/penalties/fisher.hpp"
#include "optimize/penalties/laplacian.hpp"
#include "optimize/penalties/norms.hpp"
#include "optimize/penalties/orthogonal.hpp"
#include "optimize/penalties/volume.hpp"

namespace ispnmf::optimize {

template <class T>
std::span<const PenaltyEntry<T>> get_penalty_table() {
  using namespace penalties;
  constexpr PenaltyTraits kUnrestricted{
      .accepts_any_loss = true, .accepts_weights = true, .accepts_sparseness_h = true};
  static const std::vector<PenaltyEntry<T>> table{
      {"l1-w", "a sparse basis (try 0.05)", FactorKind::kW, evaluate_l1<T>, kUnrestricted},
      {"l1-h", "sparse coefficients (try 0.05)", FactorKind::kH, evaluate_l1<T>, kUnrestricted},
      {"l2", "a ridge on both factors (try 0.01)", FactorKind::kH, evaluate_l2<T>, kUnrestricted},
      {"orthogonal-w", "parts that do not overlap (try 0.01)", FactorKind::kW, evaluate_orthogonality<T>,
       kUnrestricted},
      {"orthogonal-h", "samples that use one component each (try 0.01)", FactorKind::kH,
       evaluate_orthogonality<T>, kUnrestricted},
      // The neighbour search needs complete samples.
      {"graph",
       "neighbours get similar coefficients (try 10)",
       FactorKind::kH,
       evaluate_laplacian<T>,
       {.accepts_any_loss = true, .needs_graph = true},
       declare_laplacian_options(),
       set_laplacian_defaults},
      // Only the unweighted Frobenius loss keeps this objective bounded below.
      {"fisher",
       "tight classes that lie apart; fits to the labels (try 0.1)",
       FactorKind::kH,
       evaluate_fisher<T>,
       {.needs_labels = true}},
      {"volume", "a basis that encloses the data tightly (try 0.001)", FactorKind::kW, evaluate_volume<T>,
       kUnrestricted},
  };
  return table;
}

template <class T>
const PenaltyEntry<T>& find_penalty(std::string_view name) {
  for (const PenaltyEntry<T>& entry : get_penalty_table<T>()) {
    if (entry.name == name) return entry;
  }
  throw InputError(std::format("unknown penalty '{}' in `penalties`", name));
}

template std::span<const PenaltyEntry<float>> get_penalty_table();
template const PenaltyEntry<float>& find_penalty(std::string_view);
template const PenaltyEntry<double>& find_penalty(std::string_view);

}  // namespace ispnmf::optimize
