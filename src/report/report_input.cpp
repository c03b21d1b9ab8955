#include "report/report_input.hpp"

#include <format>

#include <algorithm>
#include <cmath>

#include "cluster/scores.hpp"
#include "io/streams/text.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::report {
namespace {

std::optional<double> convert_to_number(const Value& value) {
  if (const auto* integer_value = std::get_if<Index>(&value)) return static_cast<double>(*integer_value);
  if (const auto* real_value = std::get_if<double>(&value)) return *real_value;
  return std::nullopt;
}

Groups read_clusters(const io::StoredResult& file) {
  std::vector<double> cluster_labels = file.read_numbers("clusters", file.get_sample_count());
  std::ranges::replace(cluster_labels, -1.0, std::nan(""));
  return Groups(cluster_labels);
}

std::map<Index, Index> match_groups_by_name(const Groups& classes, const Groups& other_groups) {
  std::map<Index, Index> matches;
  for (Index c = 0; c < classes.get_group_count(); ++c) {
    const auto match_iterator = std::ranges::find(other_groups.names, classes.names[c]);
    if (match_iterator != other_groups.names.end()) matches[c] = match_iterator - other_groups.names.begin();
  }
  return matches;
}

/// Assigns each group in `other_groups` the colour of its matched class. Unmatched groups get colours that no
/// class uses.
void assign_matched_colours(const Groups& classes, const std::map<Index, Index>& matches,
                            Groups& other_groups) {
  std::ranges::fill(other_groups.colour_indices, -1);
  for (const auto& [class_index, other_index] : matches)
    other_groups.colour_indices[other_index] = classes.colour_indices[class_index];
  Index next_colour_index = classes.get_group_count();
  for (Index& colour_index : other_groups.colour_indices)
    colour_index = colour_index < 0 ? next_colour_index++ : colour_index;
}

}  // namespace

ReportInput::ReportInput(const std::filesystem::path& file_path, std::string short_name,
                         ImageLayout requested_layout)
    : path(file_path),
      name(std::move(short_name)),
      file(file_path),
      root_attributes(file.read_attributes("/")),
      options(file.read_attributes("options")),
      image_layout(std::move(requested_layout)),
      classes(file.read_list("labels", file.get_sample_count())),
      clusters(read_clusters(file)),
      predicted_classes(file.read_list("predicted", file.get_sample_count())) {
  if (image_layout.shape.empty()) {
    image_layout.shape = get_attribute<std::vector<Index>>(root_attributes, "image_shape", {});
  } else if (image_layout.shape[0] * image_layout.shape[1] != file.get_feature_count()) {
    throw Error(std::format("the result has {} features, expected {} x {} (from --image-shape)",
                            file.get_feature_count(), image_layout.shape[0], image_layout.shape[1]));
  }
  if (image_layout.is_column_major && image_layout.shape.empty())
    throw Error("--pixels-by requires an image shape, but the result has none; pass --image-shape");
  // MATLAB stores images in column-major order.
  image_layout.is_column_major = image_layout.is_column_major.value_or(
      !root_attributes.contains("image_shape") && to_lower_case(get_string("input_path")).ends_with(".mat"));
  for (const auto& [phase, value] : file.read_attributes("times"))
    phase_seconds[phase] = convert_to_number(value).value_or(0);
  assign_matched_colours(classes, match_groups_by_name(classes, predicted_classes), predicted_classes);
  if (classes.get_group_count() == 0 || clusters.get_group_count() == 0) return;
  cluster_by_class = cluster::match_clusters(clusters.group_indices, classes.group_indices);
  assign_matched_colours(classes, cluster_by_class, clusters);
  if (!root_attributes.contains("accuracy") && classes.get_group_count() == classes.distinct_count &&
      clusters.get_group_count() == clusters.distinct_count) {
    const cluster::Scores scores = cluster::compute_scores(clusters.group_indices, classes.group_indices);
    root_attributes.insert({{"accuracy", scores.accuracy}, {"nmi", scores.nmi}, {"ari", scores.ari}});
  }
}

std::optional<double> ReportInput::find_number(const std::string& key) const {
  return root_attributes.contains(key) ? convert_to_number(root_attributes.at(key)) : std::nullopt;
}

std::string ReportInput::get_string(const std::string& key) const {
  for (const Attributes* attributes : {&root_attributes, &options}) {
    if (attributes->contains(key)) return format_value(attributes->at(key));
  }
  return {};
}

}  // namespace ispnmf::report
