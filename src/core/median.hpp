#pragma once

#include <algorithm>
#include <vector>

namespace ispnmf {

/// Returns the median of `values`, which must not be empty. Sorts `values` in place.
template <class T>
T compute_median(std::vector<T>& values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace ispnmf
