#include <algorithm>

#include "core/grouping.hpp"
#include "report/cards.hpp"
#include "report/chart.hpp"

namespace ispnmf::report {
namespace {

/// A confusion matrix with one row per class. For the leading matched pairs, column i is matched to row i.
struct ConfusionTable {
  std::string column_title;
  std::vector<std::string> row_names;
  std::vector<std::string> column_names;
  Matrix<double> counts;
};

ConfusionTable read_stored_confusion(const io::StoredResult& file) {
  const std::vector<std::string> names = format_list(file.read_list("classes"));
  const Index class_count = std::ssize(names);
  ConfusionTable table{
      "predicted", names, names,
      file.read_selected_rows("confusion", class_count, make_indices(class_count)).transpose()};
  table.column_names.resize(table.counts.cols());
  return table;
}

/// Returns the new index of each group, in an order that begins with `group_order`. Appends the group names
/// to `names` in that order.
std::vector<Index> reorder_groups(const Groups& groups, std::vector<Index> group_order,
                                  std::vector<std::string>& names) {
  for (Index group_index = 0; group_index < groups.get_group_count(); ++group_index) {
    if (!std::ranges::contains(group_order, group_index)) group_order.push_back(group_index);
  }
  std::vector<Index> new_indices(groups.get_group_count());
  for (const Index group_index : group_order) {
    new_indices[group_index] = std::ssize(names);
    names.push_back(groups.names[group_index]);
  }
  return new_indices;
}

ConfusionTable compute_cluster_confusion(const ReportInput& input) {
  std::vector<Index> matched_classes;
  std::vector<Index> matched_clusters;
  for (const auto& [class_index, cluster_index] : input.cluster_by_class) {
    matched_classes.push_back(class_index);
    matched_clusters.push_back(cluster_index);
  }
  ConfusionTable table{
      "cluster",
      {},
      {},
      Matrix<double>::Zero(input.classes.get_group_count(), input.clusters.get_group_count())};
  const std::vector<Index> row_indices = reorder_groups(input.classes, matched_classes, table.row_names);
  const std::vector<Index> column_indices =
      reorder_groups(input.clusters, matched_clusters, table.column_names);
  for (Index j = 0; j < input.file.get_sample_count(); ++j) {
    if (input.classes.group_indices[j] >= 0 && input.clusters.group_indices[j] >= 0)
      ++table.counts(row_indices[input.classes.group_indices[j]],
                     column_indices[input.clusters.group_indices[j]]);
  }
  return table;
}

/// Returns the indices of the rows and columns to display. Both use the same indices, so matched pairs remain
/// on the diagonal.
std::pair<std::vector<Index>, std::vector<Index>> select_largest_groups(const Matrix<double>& counts) {
  constexpr Index kMaxDisplayedGroupCount = 70;
  std::vector<double> marginal_sums(std::max(counts.rows(), counts.cols()));
  for (Index i = 0; i < counts.rows(); ++i) marginal_sums[i] += counts.row(i).sum();
  for (Index i = 0; i < counts.cols(); ++i) marginal_sums[i] += counts.col(i).sum();
  std::vector<Index> row_indices = find_largest_indices(marginal_sums, kMaxDisplayedGroupCount);
  std::ranges::sort(row_indices);
  std::vector<Index> column_indices = row_indices;
  std::erase_if(row_indices, [&](Index i) { return i >= counts.rows(); });
  std::erase_if(column_indices, [&](Index i) { return i >= counts.cols(); });
  return {row_indices, column_indices};
}

constexpr std::size_t kMaxTickLabelLength = 16;

/// Returns the approximate width of the longest of `names`, in units of the font size.
double estimate_label_width(const std::vector<std::string>& names) {
  std::size_t max_length = 1;
  for (const std::string& name : names)
    max_length = std::max(max_length, std::min(name.size(), kMaxTickLabelLength));
  return 0.62 * static_cast<double>(max_length);
}

Html render_heat_map(const ConfusionTable& table, const std::vector<Index>& row_indices,
                     const std::vector<Index>& column_indices) {
  const double cell_size =
      std::min(60.0, 320.0 / static_cast<double>(std::max(row_indices.size(), column_indices.size())));
  const double font_size = std::min(11.0, 0.85 * cell_size);
  const bool is_horizontal = font_size * estimate_label_width(table.column_names) < 0.8 * cell_size;
  const double left_margin = 22 + font_size * estimate_label_width(table.row_names);
  const double width = cell_size * static_cast<double>(column_indices.size());
  const double height = cell_size * static_cast<double>(row_indices.size());
  const double bottom_margin =
      24 + font_size * (is_horizontal ? 1 : estimate_label_width(table.column_names));
  const double digit_count = static_cast<double>(std::format("{:.0f}", table.counts.maxCoeff()).size());
  const double count_font_size = std::min(font_size, cell_size / (0.66 * std::max(digit_count, 2.0)));

  Html svg =
      open_svg(left_margin + width + 2, height + bottom_margin, "Samples by label and " + table.column_title);
  append_format(
      svg, R"svg(<text transform="translate(10 {:.1f}) rotate(-90)" text-anchor="middle">label</text>)svg",
      height / 2);
  append_format(svg, R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", left_margin + width / 2,
                height + bottom_margin - 3, table.column_title);
  append_format(svg, R"svg(<g transform="translate({:.1f})" font-size="{:.1f}" text-anchor="end">)svg",
                left_margin, font_size);
  append_format(svg, R"(<rect width="{:.1f}" height="{:.1f}" fill="#f6f8fb"/>)", width, height);
  for (Index c = 0; c < std::ssize(column_indices); ++c) {
    append_format(svg, R"svg(<text transform="translate({:.1f} {:.1f}){}>{}</text>)svg",
                  (c + 0.5) * cell_size, height + 4,
                  is_horizontal ? R"(" dy=".8em" text-anchor="middle")" : R"svg( rotate(-90)" dy=".35em")svg",
                  escape_html(table.column_names[column_indices[c]], kMaxTickLabelLength));
  }
  for (Index r = 0; r < std::ssize(row_indices); ++r) {
    append_format(svg, R"(<text x="-4" y="{:.1f}" dy=".35em">{}</text>)", (r + 0.5) * cell_size,
                  escape_html(table.row_names[row_indices[r]], kMaxTickLabelLength));
    const double row_total = table.counts.row(row_indices[r]).sum();
    for (Index c = 0; c < std::ssize(column_indices); ++c) {
      const double sample_count = table.counts(row_indices[r], column_indices[c]);
      if (!(sample_count > 0)) continue;
      append_format(
          svg, R"(<path d="M{0:.1f} {1:.1f}h{2:.1f}v{2:.1f}h-{2:.1f}" fill="#1d4fa8" opacity="{3:.2f}"/>)",
          c * cell_size, r * cell_size, 0.96 * cell_size, 0.06 + 0.94 * sample_count / row_total);
      if (count_font_size < 6) continue;
      append_format(
          svg,
          R"(<text class="count" x="{:.1f}" y="{:.1f}" dy=".35em" text-anchor="middle" font-size="{:.1f}"{}>{:.0f}</text>)",
          (c + 0.48) * cell_size, (r + 0.48) * cell_size, count_font_size,
          sample_count > row_total / 2 ? R"( fill="#fff")" : "", sample_count);
    }
  }
  return svg + "</g></svg>";
}

Html render_size_card(const Groups& clusters) {
  constexpr Index kMaxBarCount = 20;
  std::vector<Bar> bars;
  for (const Index k : find_largest_indices(clusters.sizes, kMaxBarCount))
    bars.push_back({clusters.names[k], clusters.sizes[k], format_number(clusters.sizes[k]),
                    get_colour(clusters.colour_indices[k])});
  return render_card(
      "Cluster sizes", 4, render_bar_chart(bars),
      clusters.distinct_count > kMaxBarCount
          ? std::format("The {} largest of {}.", kMaxBarCount, format_number(clusters.distinct_count))
          : "");
}

}  // namespace

Html render_confusion_card(const ReportInput& input) {
  const bool is_stored = input.file.has_object("confusion");
  if (!is_stored && input.cluster_by_class.empty()) return render_size_card(input.clusters);
  const ConfusionTable table =
      is_stored ? read_stored_confusion(input.file) : compute_cluster_confusion(input);
  if (table.counts.size() == 0) return {};
  const auto [row_indices, column_indices] = select_largest_groups(table.counts);
  std::string caption = "Shaded by the share of each label's samples.";
  if (std::ssize(row_indices) < table.counts.rows() || std::ssize(column_indices) < table.counts.cols())
    caption += " Only the largest groups are shown.";
  return render_card(is_stored ? "Confusion" : "Clusters against labels", 4,
                     render_heat_map(table, row_indices, column_indices), caption);
}

}  // namespace ispnmf::report
