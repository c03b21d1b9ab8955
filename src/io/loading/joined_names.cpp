#include "io/loading/joined_names.hpp"

#include <format>

#include <algorithm>
#include <deque>
#include <ranges>
#include <unordered_map>

#include "core/grouping.hpp"

namespace ispnmf::io {
namespace {

constexpr const char* kJoinAdvice =
    ". Several inputs are joined by feature name, so they need common features, named in the same way, such "
    "as all by gene symbol or all by Ensembl ID";

/// Returns whether any sample name occurs in more than one of `axes`.
bool have_common_sample_name(const std::vector<analysis::NamedAxis>& axes) {
  std::unordered_map<std::string_view, const analysis::NamedAxis*> first_axes;
  for (const analysis::NamedAxis& axis : axes) {
    for (const std::string& name : axis.names) {
      if (first_axes.try_emplace(name, &axis).first->second != &axis) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::string> make_input_names(const std::vector<std::filesystem::path>& paths) {
  using Components = std::deque<std::filesystem::path>;
  std::vector<Components> inputs;
  inputs.reserve(paths.size());
  for (const std::filesystem::path& path : paths) {
    Components& components =
        inputs.emplace_back(std::from_range, std::filesystem::absolute(path).lexically_normal());
    if (components.back().empty()) components.pop_back();  // a trailing slash
  }
  const auto remove_while_shared = [&](const auto& get_part, const auto& remove_part) {
    const auto is_shared = [&](const Components& components) {
      return !get_part(components).empty() && get_part(components) == get_part(inputs[0]);
    };
    while (std::ranges::all_of(inputs, is_shared)) std::ranges::for_each(inputs, remove_part);
  };
  remove_while_shared([](const Components& input) { return input.size() > 1 ? input.front() : ""; },
                      [](Components& input) { input.pop_front(); });
  remove_while_shared([](const Components& input) { return input.size() > 1 ? input.back() : ""; },
                      [](Components& input) { input.pop_back(); });
  remove_while_shared([](const Components& input) { return input.back().extension(); },
                      [](Components& input) { input.back().replace_extension(); });
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const Components& components : inputs)
    names.push_back(std::ranges::fold_left(components, std::filesystem::path(), std::divides<>()));
  return names;
}

JoinedFeatures join_features(std::vector<analysis::NamedAxis> axes, workflow::FeatureJoin feature_join) {
  for (analysis::NamedAxis& axis : axes) {
    if (analysis::is_default_index(axis.names)) axis.names.clear();
    axis.names = analysis::rename_repeated_names(std::move(axis.names));
  }
  const auto named_axis = std::ranges::find_if(axes, [](const auto& axis) { return !axis.names.empty(); });
  const analysis::NamedAxis& first_axis = named_axis != axes.end() ? *named_axis : axes[0];
  analysis::NamedAxis union_axis = first_axis;
  std::vector<Index> input_counts(union_axis.length);  // of each feature of `union_axis`
  JoinedFeatures features;
  for (const analysis::NamedAxis& axis : axes) {
    analysis::AxisAlignment alignment{make_indices(axis.length), {}};
    try {
      if (&axis != &first_axis)
        alignment = analysis::align_axes("feature", axis, axis.names.empty() ? first_axis : union_axis,
                                         analysis::Coverage::kAny);
    } catch (const InputError& error) {
      throw InputError(error.what() + std::string(kJoinAdvice));
    }
    for (auto&& [feature_index, union_index] : std::views::enumerate(alignment.reference_indices)) {
      if (union_index < 0) {
        union_index = union_axis.length++;
        union_axis.names.push_back(axis.names[feature_index]);
        input_counts.push_back(0);
      }
      ++input_counts[union_index];
    }
    features.target_indices.push_back(std::move(alignment.reference_indices));
    if (!alignment.position_notice.empty()) features.position_notices.push_back(alignment.position_notice);
  }

  std::vector<Index> joined_indices(union_axis.length, -1);
  for (Index union_index = 0; union_index < union_axis.length; ++union_index) {
    if (feature_join == workflow::FeatureJoin::kIntersection && input_counts[union_index] < std::ssize(axes))
      continue;
    joined_indices[union_index] = features.feature_count++;
    if (!union_axis.names.empty()) features.names.push_back(union_axis.names[union_index]);
  }
  if (features.feature_count == 0)
    throw InputError(std::format("no feature is in all {} inputs{}", axes.size(), kJoinAdvice));
  for (Index& index : features.target_indices | std::views::join) index = joined_indices[index];
  return features;
}

std::vector<std::string> qualify_sample_names(const analysis::NamedAxis& axis,
                                              const std::string& input_name) {
  std::vector<std::string> names = axis.names.empty() ? format_list(make_indices(axis.length))
                                                      : analysis::rename_repeated_names(axis.names);
  for (std::string& name : names) name += "-" + input_name;
  return names;
}

std::vector<std::string> join_sample_names(const std::vector<analysis::NamedAxis>& axes) {
  const Index unnamed_count =
      std::ranges::count_if(axes, [](const auto& axis) { return axis.names.empty(); });
  if (unnamed_count == std::ssize(axes)) return {};
  const bool needs_qualifiers = unnamed_count > 0 || have_common_sample_name(axes);
  std::vector<std::string> names;
  for (const analysis::NamedAxis& axis : axes)
    names.append_range(needs_qualifiers ? qualify_sample_names(axis, axis.owner) : axis.names);
  return analysis::rename_repeated_names(std::move(names));
}

}  // namespace ispnmf::io
