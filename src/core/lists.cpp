#include "core/lists.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "ispnmf/error.hpp"

namespace ispnmf {
namespace {

template <class Label>
bool is_unknown_label(const Label& label) {
  if constexpr (std::is_same_v<Label, std::string>) {
    return label.empty();
  } else {
    return std::isnan(label);
  }
}

}  // namespace

List narrow_to_integers(std::vector<double> numbers) {
  const auto is_integer = [](double number) {
    return std::abs(number) < 0x1p53 && number == std::floor(number);
  };
  if (!std::ranges::all_of(numbers, is_integer)) return numbers;
  return std::vector<Index>(numbers.begin(), numbers.end());
}

List select_items(const List& list, const std::vector<Index>& indices) {
  const auto gather_items = [&]<class Item>(const auto& items, const Item& unknown_item) {
    std::vector<Item> selected_items;
    selected_items.reserve(indices.size());
    for (const Index index : indices) {
      if (index >= std::ssize(items))
        throw Error(std::format("the code {} is not among the {} categories", index, items.size()));
      selected_items.push_back(index < 0 ? unknown_item : static_cast<Item>(items[index]));
    }
    return selected_items;
  };
  if (const auto* strings = std::get_if<std::vector<std::string>>(&list))
    return gather_items(*strings, std::string());
  if (const auto* reals = std::get_if<std::vector<double>>(&list)) return gather_items(*reals, std::nan(""));
  return narrow_to_integers(gather_items(std::get<std::vector<Index>>(list), std::nan("")));
}

std::vector<std::int32_t> encode_labels(const List& labels) {
  const auto encode_items = []<class Label>(const std::vector<Label>& items) {
    std::map<Label, std::int32_t> class_indices;
    std::vector<std::int32_t> classes;
    classes.reserve(items.size());
    for (const Label& label : items)
      classes.push_back(is_unknown_label(label)
                            ? -1
                            : class_indices.try_emplace(label, class_indices.size()).first->second);
    return classes;
  };
  return std::visit(encode_items, labels);
}

}  // namespace ispnmf
