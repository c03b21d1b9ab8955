#pragma once

#include <cstdint>
#include <vector>

#include "core/index.hpp"
#include "ispnmf/format.hpp"

/// Operations on lists of names and labels.
namespace ispnmf {

inline Index count_items(const List& list) {
  return std::visit([](const auto& items) { return std::ssize(items); }, list);
}

/// Returns `numbers` as a list of integers if all of them are integers, and unchanged otherwise.
List narrow_to_integers(std::vector<double> numbers);

/// Returns the items of `list` at `indices`. A negative index gives an unknown item: NaN or an empty string.
List select_items(const List& list, const std::vector<Index>& indices);

/// Numbers the distinct `labels` from 0, in order of first occurrence. An unknown label becomes -1.
std::vector<std::int32_t> encode_labels(const List& labels);

}  // namespace ispnmf
