#include <algorithm>
#include <cmath>

#include "core/grouping.hpp"
#include "core/random.hpp"
#include "report/cards.hpp"
#include "report/layout.hpp"

namespace ispnmf::report {
namespace {

constexpr double kMaxScatterPointCount = 3000;
constexpr float kScatterSize = 360;
constexpr Index kMaxNamedGroupCount = 40;

/// The indices of the plotted samples and their SVG coordinates.
struct ScatterPlot {
  std::vector<Index> sample_indices;
  Matrix<float> coordinates;
};

/// Selects `selected_count` of `sample_count` indices by stratified sampling, which is unbiased for sorted
/// and for periodic inputs. The result is shuffled, so that no group systematically occludes the others.
std::vector<Index> choose_samples(Index sample_count, Index selected_count) {
  const Random rng(0, RandomStreamId::kCellSample);
  std::vector<Index> selected_indices(selected_count);
  for (Index i = 0; i < selected_count; ++i) {
    const Range stratum = Range{0, sample_count}.get_partition(i, selected_count);
    selected_indices[i] = stratum.first + rng.draw_index(stratum.count, i);
    std::swap(selected_indices[i], selected_indices[rng.draw_index(i + 1, i, 1)]);
  }
  return selected_indices;
}

ScatterPlot embed_samples(const io::StoredResult& file, Index max_sample_count) {
  const std::vector<Index> selected_indices =
      choose_samples(file.get_sample_count(), std::min(max_sample_count, file.get_sample_count()));
  Matrix<double> points = file.read_selected_rows("embedding", file.get_sample_count(), selected_indices);
  const std::vector<double> filter_flags = file.read_numbers("model/filtered", file.get_sample_count());
  ScatterPlot scatter;
  for (Index j = 0; j < points.cols(); ++j) {
    if (!points.col(j).allFinite() || (!filter_flags.empty() && filter_flags[selected_indices[j]] != 0))
      continue;
    points.col(std::ssize(scatter.sample_indices)) = points.col(j);
    scatter.sample_indices.push_back(selected_indices[j]);
  }
  if (scatter.sample_indices.empty()) return scatter;
  Matrix<float>& coordinates = scatter.coordinates =
      compute_planar_embedding(points.leftCols(std::ssize(scatter.sample_indices)));
  coordinates.colwise() -= ((coordinates.rowwise().minCoeff() + coordinates.rowwise().maxCoeff()) / 2).eval();
  coordinates = coordinates.array() * ((kScatterSize / 2 - 12) / std::max(coordinates.maxCoeff(), 1e-6F)) +
                kScatterSize / 2;
  return scatter;
}

/// Renders the name of each group at its medoid, or above the medoid if the name would occlude the group.
Html render_group_labels(const ScatterPlot& scatter, const Groups& groups) {
  std::vector<std::vector<Index>> members(groups.get_group_count());
  for (Index j = 0; j < scatter.coordinates.cols(); ++j) {
    if (const Index group_index = groups.group_indices[scatter.sample_indices[j]]; group_index >= 0)
      members[group_index].push_back(j);
  }
  Html svg = R"(<g text-anchor="middle" font-size="12" font-weight="700" fill="#0f172a" stroke="#fff" )"
             R"(stroke-width="3" stroke-linejoin="round" paint-order="stroke">)";
  for (Index group_index = 0; group_index < groups.get_group_count(); ++group_index) {
    if (members[group_index].empty()) continue;
    const Matrix<float> member_coordinates = scatter.coordinates(Eigen::indexing::all, members[group_index]);
    Vector<float> distance_sums(member_coordinates.cols());
    for (Index j = 0; j < member_coordinates.cols(); ++j)
      distance_sums[j] = (member_coordinates.colwise() - member_coordinates.col(j)).colwise().norm().sum();
    Index medoid_index = 0;
    const bool is_compact =
        distance_sums.minCoeff(&medoid_index) < 9 * static_cast<float>(member_coordinates.cols());
    append_format(svg, R"(<text x="{:.0f}" y="{:.0f}" dy=".35em">{}</text>)",
                  member_coordinates(0, medoid_index),
                  std::max(6.0F, member_coordinates(1, medoid_index) - (is_compact ? 14 : 0)),
                  escape_html(groups.names[group_index]));
  }
  return svg + "</g>";
}

Html render_group_legend(const Groups& groups) {
  std::vector<Index> displayed_groups = find_largest_indices(groups.sizes, kMaxNamedGroupCount);
  std::ranges::sort(displayed_groups);
  Html html = R"(<div class="legend">)";
  for (const Index group_index : displayed_groups)
    html += render_swatch(get_colour(groups.colour_indices[group_index]), groups.names[group_index]);
  if (groups.distinct_count > kMaxNamedGroupCount)
    append_format(html, "<span>and {} more</span>",
                  format_number(groups.distinct_count - kMaxNamedGroupCount));
  return html + "</div>";
}

Html render_scatter_plot(const ScatterPlot& scatter, const Groups& groups, bool has_group_labels) {
  const double radius =
      std::clamp(80 / std::sqrt(static_cast<double>(scatter.sample_indices.size())), 1.7, 5.0);
  Html svg = open_svg(kScatterSize, kScatterSize, "The samples in two dimensions") +
             R"(<g class="points" fill-opacity=".8">)";
  for (Index j = 0; j < scatter.coordinates.cols(); ++j) {
    const Index group_index =
        groups.get_group_count() > 0 ? groups.group_indices[scatter.sample_indices[j]] : -1;
    append_format(svg, R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" fill="{}"/>)", scatter.coordinates(0, j),
                  scatter.coordinates(1, j), radius,
                  get_colour(group_index >= 0               ? groups.colour_indices[group_index]
                             : groups.get_group_count() > 0 ? -1
                                                            : 0));
  }
  svg += "</g>";
  if (groups.get_group_count() == 0) return svg + "</svg>";
  if (!has_group_labels) return svg + "</svg>" + render_group_legend(groups);
  return svg + (groups.get_group_count() <= kMaxNamedGroupCount ? render_group_labels(scatter, groups) : "") +
         "</svg>";
}

}  // namespace

Html render_embedding_cards(const ReportInput& input, double budget_fraction) {
  const Index sample_count = input.file.get_sample_count();
  const Index dimension_count = input.file.get_column_count("embedding", sample_count);
  if (dimension_count == 0) return {};
  const ScatterPlot scatter =
      embed_samples(input.file, static_cast<Index>(kMaxScatterPointCount * std::pow(budget_fraction, 0.75)));
  const Index displayed_count = std::ssize(scatter.sample_indices);
  if (displayed_count == 0) return {};
  const std::string caption =
      std::format("t-SNE of {}{}, from {}. Near points are alike; the widths of gaps mean little.",
                  displayed_count < sample_count ? format_number(displayed_count) + " of the " : "",
                  format_quantity(sample_count, "sample"), format_quantity(dimension_count, "dimension"));
  Html html;
  const auto append_card = [&](const char* title, const Groups& groups, bool has_group_labels) {
    html += render_card(title, 4, render_scatter_plot(scatter, groups, has_group_labels),
                        html.empty() ? caption : "");
  };
  if (input.predicted_classes.get_group_count() > 0) {
    append_card("Embedding by predicted label", input.predicted_classes, false);
  } else if (input.clusters.get_group_count() > 0) {
    append_card("Embedding by cluster", input.clusters, true);
  }
  if (input.classes.get_group_count() > 0) append_card("Embedding by label", input.classes, false);
  if (const Groups batches(input.file.read_list("batches", sample_count)); batches.get_group_count() > 0)
    append_card("Embedding by batch", batches, false);
  if (html.empty()) append_card("Embedding", {}, false);
  return html;
}

}  // namespace ispnmf::report
