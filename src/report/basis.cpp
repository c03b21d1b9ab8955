#include <algorithm>
#include <cmath>

#include "report/cards.hpp"
#include "report/chart.hpp"
#include "report/thumbnails.hpp"

namespace ispnmf::report {
namespace {

constexpr Index kMaxDisplayedComponentCount = 60;
constexpr Index kTopTermCount = 8;

/// With at most this many unnamed features, the basis is assumed to be a spectrum and is plotted as curves.
constexpr Index kMaxProfileFeatureCount = 500;

/// Calls visit_block(first_feature_index, wt) for consecutive blocks of features, where `wt` contains the
/// first `component_count` rows of W'.
void scan_basis(const io::StoredResult& file, Index component_count,
                const std::function<void(Index, const Matrix<double>&)>& visit_block) {
  file.for_each_row_block(
      "W", {0, file.get_feature_count()}, [&](Range row_range, const std::vector<double>& values) {
        visit_block(row_range.first,
                    Matrix<double>::Map(values.data(), std::ssize(values) / row_range.count, row_range.count)
                        .topRows(component_count));
      });
}

Html render_basis_images(const ReportInput& input, Index component_count, double budget_fraction,
                         std::string& caption) {
  Thumbnails thumbnails(input, component_count, budget_fraction);
  scan_basis(input.file, component_count, [&](Index first_feature_index, const Matrix<double>& wt) {
    thumbnails.add_features(first_feature_index, wt);
  });
  const Index grid_row_count =
      std::max<Index>(1, std::lround(std::sqrt(static_cast<double>(component_count) / 2.6)));
  Html html =
      std::format(R"(<div class="pictures" style="--across:{}">)", ceil_div(component_count, grid_row_count));
  for (Index k = 0; k < component_count; ++k)
    append_format(html, "<figure>{}<b>{}</b></figure>", thumbnails.render_heat_image(k), k);
  caption += thumbnails.has_negative_pixels() ? " Red is positive and blue negative."
                                              : " Each is scaled to its brightest pixel.";
  return html + "</div>";
}

Html render_top_terms(const io::StoredResult& file, Index component_count) {
  struct Term {
    Index feature_index;
    double weight;
  };
  const auto compute_sort_key = [](const Term& term) { return -std::abs(term.weight); };
  std::vector<std::vector<Term>> top_terms(component_count);
  scan_basis(file, component_count, [&](Index first_feature_index, const Matrix<double>& wt) {
    for (Index k = 0; k < component_count; ++k) {
      std::vector<Term>& terms = top_terms[k];
      for (Index f = 0; f < wt.cols(); ++f) {
        if (!(std::abs(wt(k, f)) > (std::ssize(terms) < kTopTermCount ? 0 : std::abs(terms.back().weight))))
          continue;
        const Term term{first_feature_index + f, wt(k, f)};
        terms.insert(std::ranges::upper_bound(terms, compute_sort_key(term), {}, compute_sort_key), term);
        if (std::ssize(terms) > kTopTermCount) terms.pop_back();
      }
    }
  });
  const std::vector<std::string> names = file.read_feature_names();
  Html html = R"(<div class="components">)";
  for (Index k = 0; k < component_count; ++k) {
    std::vector<Bar> bars;
    for (const Term& term : top_terms[k])
      bars.push_back({names[term.feature_index], std::abs(term.weight), std::format("{:.2f}", term.weight),
                      get_colour(term.weight > 0 ? 0 : 3)});
    append_format(html, "<div><h4>Component {}</h4>{}</div>", k,
                  bars.empty() ? "all zero" : render_bar_chart(bars));
  }
  return html + "</div>";
}

Html render_profiles(const io::StoredResult& file, Index component_count) {
  Chart chart{.x_title = "feature", .y_title = "weight", .has_integer_x = true, .width = 560};
  for (Index k = 0; k < component_count; ++k)
    chart.curves.push_back({std::format("component {}", k), get_colour(k), {}, {}});
  scan_basis(file, component_count, [&](Index first_feature_index, const Matrix<double>& wt) {
    for (Index k = 0; k < component_count; ++k) {
      for (Index f = 0; f < wt.cols(); ++f) {
        chart.curves[k].x.push_back(static_cast<double>(first_feature_index + f));
        chart.curves[k].y.push_back(wt(k, f));
      }
    }
  });
  return render_line_chart(chart) + render_legend(chart.curves);
}

}  // namespace

Html render_basis_card(const ReportInput& input, double budget_fraction) {
  const io::StoredResult& file = input.file;
  const Index rank = file.get_column_count("W", file.get_feature_count());
  if (rank == 0) return {};
  const Index component_count = std::min(rank, kMaxDisplayedComponentCount);
  std::string caption = component_count < rank
                            ? std::format("The first {} of the {} columns of W.", component_count, rank)
                            : "The columns of W.";
  if (Thumbnails::can_render_thumbnails(input)) {
    const Html images = render_basis_images(input, component_count, budget_fraction, caption);
    return render_card("Basis images", 6, images, caption);
  }
  if (!file.has_object("feature_names") && file.get_feature_count() <= kMaxProfileFeatureCount && rank <= 8)
    return render_card("Basis", 6, render_profiles(file, component_count), caption);
  caption += file.has_object("feature_names")
                 ? " Each lists its heaviest features."
                 : " Each lists its heaviest features by number, as the input has no "
                   "names. If they are pixels, pass --image-shape.";
  return render_card(file.has_object("feature_names") ? "Top terms" : "Top features",
                     component_count > 3 ? 12 : 6, render_top_terms(file, component_count), caption);
}

}  // namespace ispnmf::report
