#include "report/groups.hpp"

#include <algorithm>
#include <cmath>

#include "core/grouping.hpp"
#include "core/lists.hpp"

namespace ispnmf::report {

Groups::Groups(const List& labels) : group_indices(encode_labels(labels)) {
  constexpr Index kMaxGroupCount = 500;
  std::vector<double> group_sizes;
  std::vector<Index> first_member_indices;
  for (Index j = 0; j < std::ssize(group_indices); ++j) {
    if (group_indices[j] == std::ssize(group_sizes)) {
      group_sizes.push_back(0);
      first_member_indices.push_back(j);
    }
    if (group_indices[j] >= 0) ++group_sizes[group_indices[j]];
  }
  distinct_count = std::ssize(group_sizes);

  std::vector<Index> representatives;
  for (const Index group_index : find_largest_indices(group_sizes, kMaxGroupCount))
    representatives.push_back(first_member_indices[group_index]);
  const auto has_lower_label = [&](Index a, Index b) {
    return std::visit([&](const auto& items) { return items[a] < items[b]; }, labels);
  };
  std::ranges::sort(representatives, has_lower_label);
  names = format_list(select_items(labels, representatives));
  colour_indices = make_indices(get_group_count());

  std::vector<std::int32_t> new_indices(distinct_count, -1);
  for (const Index representative : representatives) {
    new_indices[group_indices[representative]] = static_cast<std::int32_t>(sizes.size());
    sizes.push_back(group_sizes[group_indices[representative]]);
  }
  for (std::int32_t& group_index : group_indices)
    group_index = group_index < 0 ? group_index : new_indices[group_index];
}

std::vector<Index> find_largest_indices(const std::vector<double>& values, Index max_count) {
  std::vector<Index> indices = make_indices(std::ssize(values));
  max_count = std::min(max_count, std::ssize(values));
  std::ranges::partial_sort(indices, indices.begin() + max_count, {}, [&](Index i) {
    return std::pair(std::isnan(values[i]) ? HUGE_VAL : -values[i], i);
  });
  indices.resize(max_count);
  return indices;
}

}  // namespace ispnmf::report
