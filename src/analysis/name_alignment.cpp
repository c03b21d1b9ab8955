#include "analysis/name_alignment.hpp"

#include <algorithm>
#include <format>
#include <unordered_map>
#include <unordered_set>

#include "core/grouping.hpp"
#include "core/strings.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::analysis {
namespace {

/// Returns the index in `reference_axis` of each name of `axis`, or -1.
std::vector<Index> match_names(const std::string& item_name, const NamedAxis& axis,
                               const NamedAxis& reference_axis) {
  std::vector<Index> reference_indices(axis.names.size(), -1);
  std::vector<bool> is_matched(reference_axis.names.size());
  for (const bool is_exact_pass : {true, false}) {
    const auto make_key = [is_exact_pass](const std::string& name) {
      return is_exact_pass ? name : to_lower_case(trim_whitespace(name));
    };
    std::unordered_map<std::string, std::vector<Index>> candidates_by_key;
    for (Index index = 0; index < std::ssize(reference_axis.names); ++index) {
      if (!is_matched[index]) candidates_by_key[make_key(reference_axis.names[index])].push_back(index);
    }
    for (Index index = 0; index < std::ssize(axis.names); ++index) {
      if (reference_indices[index] >= 0) continue;
      const auto entry = candidates_by_key.find(make_key(axis.names[index]));
      if (entry == candidates_by_key.end()) continue;
      const Index reference_index = entry->second.front();
      if (entry->second.size() > 1 || is_matched[reference_index]) {
        throw InputError(std::format(
            "the {} {} of {} has no unique match with {} of {}, because the name is repeated in {}; make the "
            "names unique, or list the same names in the same order in both",
            item_name, format_excerpt(axis.names[index]), axis.owner,
            format_excerpt(reference_axis.names[reference_index]), reference_axis.owner,
            entry->second.size() > 1 ? reference_axis.owner : axis.owner));
      }
      reference_indices[index] = reference_index;
      is_matched[reference_index] = true;
    }
  }
  return reference_indices;
}

AxisAlignment align_by_position(const std::string& item_name, const NamedAxis& axis,
                                const NamedAxis& reference_axis) {
  const bool is_reference_unnamed =
      reference_axis.names.empty() || (!axis.names.empty() && is_default_index(reference_axis.names));
  const std::string reason =
      std::format("{} has no {} names", is_reference_unnamed ? reference_axis.owner : axis.owner, item_name);
  if (axis.length != reference_axis.length) {
    throw InputError(
        std::format("{0} does not match {3}: it has {1} {2}s and {3} has {4} {2}s, and {5} to align them by",
                    axis.owner, axis.length, item_name, reference_axis.owner, reference_axis.length, reason));
  }
  return {make_indices(axis.length), std::format("the {}s of {} and {} are paired by position: {}", item_name,
                                                 axis.owner, reference_axis.owner, reason)};
}

/// Returns the first name of `reference_axis` that `reference_indices` omits, or else its first name.
const std::string& find_unmatched_name(const NamedAxis& reference_axis,
                                       const std::vector<Index>& reference_indices) {
  const std::unordered_set<Index> matched_indices(reference_indices.begin(), reference_indices.end());
  for (Index index = 0; index < std::ssize(reference_axis.names); ++index) {
    if (!matched_indices.contains(index)) return reference_axis.names[index];
  }
  return reference_axis.names.front();
}

}  // namespace

AxisAlignment align_axes(const std::string& item_name, const NamedAxis& axis, const NamedAxis& reference_axis,
                         Coverage coverage) {
  if (axis.names.empty() || reference_axis.names.empty())
    return align_by_position(item_name, axis, reference_axis);
  if (axis.names == reference_axis.names) return {make_indices(axis.length), {}};

  std::vector<Index> reference_indices = match_names(item_name, axis, reference_axis);
  const Index unmatched_count = std::ranges::count(reference_indices, -1);
  if (unmatched_count == axis.length) {
    if (is_default_index(axis.names) || is_default_index(reference_axis.names))
      return align_by_position(item_name, axis, reference_axis);
    throw InputError(std::format("{} and {} share no {} name; their first names are {} and {}", axis.owner,
                                 reference_axis.owner, item_name, format_excerpt(axis.names.front()),
                                 format_excerpt(reference_axis.names.front())));
  }
  if (unmatched_count > 0 && coverage == Coverage::kAll) {
    const auto unmatched_index = std::ranges::find(reference_indices, -1) - reference_indices.begin();
    throw InputError(
        std::format("{0} lacks {1} of the {2} {3}s of {4}, such as the {3} {5}; it has names "
                    "such as {6}",
                    reference_axis.owner, unmatched_count, axis.length, item_name, axis.owner,
                    format_excerpt(axis.names[unmatched_index]),
                    format_excerpt(find_unmatched_name(reference_axis, reference_indices))));
  }
  return {std::move(reference_indices), {}};
}

Index count_shared_names(const std::vector<std::string>& names,
                         const std::vector<std::string>& reference_names) {
  std::unordered_set<std::string_view> remaining_names(reference_names.begin(), reference_names.end());
  Index shared_count = 0;
  for (const std::string& name : names) shared_count += static_cast<Index>(remaining_names.erase(name));
  return shared_count;
}

std::vector<std::string> rename_repeated_names(std::vector<std::string> names) {
  std::unordered_set<std::string> used_names(names.begin(), names.end());
  if (used_names.size() == names.size()) return names;
  std::unordered_map<std::string, Index> last_suffixes;
  for (std::string& name : names) {
    const auto [entry, is_first_occurrence] = last_suffixes.try_emplace(name, 0);
    if (is_first_occurrence) continue;
    while (!used_names.insert(name).second) name = std::format("{}-{}", entry->first, ++entry->second);
  }
  return names;
}

bool is_default_index(const std::vector<std::string>& names) {
  if (names.empty()) return false;
  const Index first_number = names.front() == "0" ? 0 : 1;
  for (Index index = 0; index < std::ssize(names); ++index) {
    if (names[index] != std::to_string(first_number + index)) return false;
  }
  return true;
}

}  // namespace ispnmf::analysis
