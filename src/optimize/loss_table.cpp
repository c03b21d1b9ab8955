#include "optimize/loss_table.hpp"

#include <algorithm>

namespace ispnmf::optimize {
namespace {

template <class T>
LossEntry<T> make_beta_divergence_entry(std::string_view name, double beta) {
  return {.name = name,
          .key = beta,
          .beta = beta,
          .create_loss = create_entrywise_loss<T>,
          .needs_positive_entries = beta <= 0};
}

}  // namespace

template <class T>
std::span<const LossEntry<T>> get_loss_table() {
  static const std::vector<LossEntry<T>> table{
      {.name = "frobenius",
       .key = kFrobenius,
       .beta = 2,
       .create_loss = create_frobenius_loss<T>,
       .is_quadratic = true},
      make_beta_divergence_entry<T>("kl", kKullbackLeibler),
      make_beta_divergence_entry<T>("is", kItakuraSaito),
  };
  return table;
}

template <class T>
LossEntry<T> find_loss(double key) {
  const std::span<const LossEntry<T>> table = get_loss_table<T>();
  const auto entry = std::ranges::find(table, key, &LossEntry<T>::key);
  return entry != table.end() ? *entry : make_beta_divergence_entry<T>(kGenericLossName, key);
}

template std::span<const LossEntry<float>> get_loss_table();
template LossEntry<float> find_loss(double);
template LossEntry<double> find_loss(double);

}  // namespace ispnmf::optimize
