#include <algorithm>

#include "analysis/name_alignment.hpp"
#include "core/grouping.hpp"
#include "io/streams/text.hpp"
#include "report/cards.hpp"
#include "report/chart.hpp"
#include "report/thumbnails.hpp"

namespace ispnmf::report {
namespace {

constexpr Index kMaxMapCount = 24;

/// The maps of a page have at most this many pixels in all, at up to about 4 bytes each.
constexpr double kMaxMapPixelCount = 500'000;

/// Returns the feature names of `file` as numbers, or an empty vector unless all are numbers other than a
/// default index.
std::vector<double> read_wavelengths(const io::StoredResult& file) {
  const std::vector<std::string> names = file.read_feature_names();
  if (analysis::is_default_index(names)) return {};
  std::vector<double> wavelengths;
  wavelengths.reserve(names.size());
  for (const std::string& name : names) {
    wavelengths.push_back(io::try_parse_number(name).value_or(HUGE_VAL));
    if (!std::isfinite(wavelengths.back())) return {};
  }
  return wavelengths;
}

/// Returns one chart for each of the first `component_count` columns of W.
std::vector<Chart> make_spectrum_charts(const io::StoredResult& file, Index component_count) {
  const std::vector<double> wavelengths = read_wavelengths(file);
  std::vector<Index> band_indices = make_indices(file.get_feature_count());
  const auto get_x = [&](Index band_index) {
    return wavelengths.empty() ? static_cast<double>(band_index) : wavelengths[band_index];
  };
  std::ranges::stable_sort(band_indices, {}, get_x);  // the ranges of a sensor's detectors may overlap
  const Matrix<double> wt = file.read_selected_rows("W", file.get_feature_count(), band_indices);
  const std::vector<double> x(std::from_range, band_indices | std::views::transform(get_x));
  std::vector<Chart> charts;
  charts.reserve(component_count);
  for (Index k = 0; k < component_count; ++k) {
    charts.push_back({.x_title = wavelengths.empty() ? "band" : "wavelength",
                      .y_title = "weight",
                      .curves = {{"", get_colour(0), x, {wt.row(k).begin(), wt.row(k).end()}}},
                      .has_integer_x = wavelengths.empty()});
  }
  return charts;
}

}  // namespace

Html render_scene_card(const ReportInput& input, double budget_fraction) {
  const io::StoredResult& file = input.file;
  const std::vector<Index> scene_shape = file.read_scene_shape();
  if (scene_shape.empty()) return {};
  const Index rank = std::min(file.get_column_count("W", file.get_feature_count()),
                              file.get_column_count("H", file.get_sample_count()));
  if (rank == 0) return {};
  const Index map_count = std::min(rank, kMaxMapCount);
  Thumbnails maps({scene_shape, false}, map_count,
                  budget_fraction * kMaxMapPixelCount / static_cast<double>(map_count));
  file.for_each_row_block(
      "H", {0, file.get_sample_count()}, [&](Range rows, const std::vector<double>& values) {
        maps.add_features(rows.first,
                          Matrix<double>::Map(values.data(), std::ssize(values) / rows.count, rows.count)
                              .topRows(map_count));
      });
  const std::vector<std::string> names = format_list(file.read_list("component_names", rank));
  Html html = R"(<div class="maps">)";
  for (const auto& [k, chart] : std::views::enumerate(make_spectrum_charts(file, map_count))) {
    append_format(html, R"(<div><h4>{}</h4><div class="pair"><figure>{}</figure>{}</div></div>)",
                  names.empty() ? std::format("Component {}", k) : escape_html(names[k]),
                  maps.render_heat_image(k), render_line_chart(chart));
  }
  const std::string caption =
      std::format("{} its column of H over the {} pixels, and its column of W. {}",
                  map_count < rank ? std::format("The first {} of {} components, each with", map_count, rank)
                                   : "Each component has",
                  join_values(scene_shape, " × "),
                  maps.has_negative_pixels() ? "Red is positive and blue negative."
                                             : "Black is zero, and yellow is each map's maximum.");
  return render_card("Abundance maps and spectra", 12, html + "</div>", caption);
}

}  // namespace ispnmf::report
