#include <algorithm>
#include <cmath>

#include "core/grouping.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"
#include "report/cards.hpp"
#include "report/chart.hpp"
#include "report/thumbnails.hpp"

namespace ispnmf::report {
namespace {

constexpr Index kMaxExampleCount = 12;

/// The example input images that a result stores.
struct Examples {
  std::vector<Index> sample_indices;
  Matrix<double> x;  ///< one column per example
};

Examples read_examples(const ReportInput& input) {
  const io::StoredResult& file = input.file;
  if (!Thumbnails::can_render_thumbnails(input) || !file.has_object("examples/X")) return {};
  const std::vector<double> stored_indices = file.read_numbers("examples/samples");
  Examples examples;
  for (const double sample_index : stored_indices) {
    if (!(sample_index >= 0 && sample_index < static_cast<double>(file.get_sample_count())))
      throw Error(std::format("/examples/samples contains {}, expected a sample index in [0, {})",
                              format_value(sample_index), file.get_sample_count()));
    if (std::ssize(examples.sample_indices) < kMaxExampleCount)
      examples.sample_indices.push_back(static_cast<Index>(sample_index));
  }
  examples.x = file.read_selected_rows("examples/X", std::ssize(stored_indices),
                                       make_indices(std::ssize(examples.sample_indices)));
  if (examples.x.rows() != file.get_feature_count()) {
    throw Error(std::format("/examples/X has {} columns, expected {} (the feature count)", examples.x.rows(),
                            file.get_feature_count()));
  }
  return examples;
}

/// Returns W h plus the PCA mean, if any. The mean was computed from normalized samples, so it is rescaled by
/// the norm of each example.
Matrix<double> reconstruct_examples(const ReportInput& input, const Examples& examples) {
  const io::StoredResult& file = input.file;
  const Matrix<double> h = file.read_selected_rows("H", file.get_sample_count(), examples.sample_indices);
  if (h.rows() != file.get_column_count("W", file.get_feature_count())) {
    throw Error(std::format("/H has {} columns, expected {} (the column count of /W)", h.rows(),
                            file.get_column_count("W", file.get_feature_count())));
  }
  Matrix<double> x(file.get_feature_count(), h.cols());
  file.for_each_row_block(
      "W", {0, file.get_feature_count()}, [&](Range row_range, const std::vector<double>& wt) {
        x.middleRows(row_range.first, row_range.count) =
            Matrix<double>::Map(wt.data(), h.rows(), row_range.count).transpose().lazyProduct(h);
      });
  const std::vector<double> mean = file.read_numbers("model/mean", file.get_feature_count());
  for (Index e = 0; e < x.cols() && !mean.empty(); ++e)
    x.col(e) += Vector<double>::Map(mean.data(), x.rows()) *
                (input.get_string("normalize") == "l2" ? examples.x.col(e).norm() : 1);
  return x;
}

}  // namespace

Html render_reconstruction_card(const ReportInput& input, double budget_fraction) {
  if (!input.file.has_object("W") || !input.file.has_object("H")) return {};
  const Examples examples = read_examples(input);
  const Index example_count = std::ssize(examples.sample_indices);
  if (example_count == 0) return {};
  Matrix<double> image_pairs(examples.x.rows(), 2 * example_count);
  image_pairs << examples.x, reconstruct_examples(input, examples);
  Thumbnails thumbnails(input, 2 * example_count, budget_fraction);
  thumbnails.add_features(0, image_pairs.transpose());
  Html html = R"(<div class="pictures" style="--across:4">)";
  for (Index e = 0; e < example_count; ++e) {
    append_format(html,
                  R"(<figure><div class="pair">{}{}</div><figcaption>#{} · error {}</figcaption></figure>)",
                  thumbnails.render_grayscale_image(e, e),
                  thumbnails.render_grayscale_image(example_count + e, e), examples.sample_indices[e],
                  format_percent((image_pairs.col(e) - image_pairs.col(example_count + e)).norm() /
                                 image_pairs.col(e).norm()));
  }
  return render_card(
      "Originals and reconstructions", 6, html + "</div>",
      "Each sample x, after any preprocessing, is left of its reconstruction. The error is relative to ‖x‖.");
}

Html render_outlier_cards(const ReportInput& input, double budget_fraction) {
  const io::StoredResult& file = input.file;
  const std::vector<double> scores = file.read_numbers("outlier_score", file.get_sample_count());
  if (scores.empty()) return {};

  Curve score_curve{"", get_colour(3), {}, scores};
  std::erase_if(score_curve.y, [](double score) { return std::isnan(score); });
  std::ranges::sort(score_curve.y, std::greater<>());
  for (Index score_rank = 1; score_rank <= std::ssize(score_curve.y); ++score_rank)
    score_curve.x.push_back(static_cast<double>(score_rank));
  const Chart chart{.x_title = "samples, by descending score",
                    .y_title = "outlier score",
                    .curves = {std::move(score_curve)},
                    .has_integer_x = true,
                    .allows_log_x = true,
                    .width = 360};

  const std::vector<Index> top_indices = find_largest_indices(scores, kMaxExampleCount);
  std::vector<std::vector<Html>> rows{{"sample", "score"}};
  for (const Index sample_index : top_indices)
    rows.push_back({std::format("#{}", sample_index), format_number(scores[sample_index])});
  for (const auto& [name, title] :
       {std::pair("sample_names", "name"), {"labels", "label"}, {"clusters", "cluster"}}) {
    if (!file.has_object(name)) continue;
    rows[0].emplace_back(title);
    for (Index row_index = 0; const std::string& cell_value : format_list(
                                  select_items(file.read_list(name, file.get_sample_count()), top_indices)))
      rows[++row_index].push_back(escape_html(cell_value, 40));
  }

  Html images;
  if (const Examples examples = read_examples(input);
      !file.has_object("W") && !examples.sample_indices.empty()) {
    Thumbnails thumbnails(input, examples.x.cols(), budget_fraction);
    thumbnails.add_features(0, examples.x.transpose());
    images = R"(<div class="pictures" style="--across:4">)";
    for (Index e = 0; e < examples.x.cols(); ++e) {
      append_format(images, "<figure>{}<figcaption>#{} · {}</figcaption></figure>",
                    thumbnails.render_grayscale_image(e, e), examples.sample_indices[e],
                    format_number(scores[examples.sample_indices[e]], 3));
    }
    images += "</div>";
  }
  return render_card("Outlier scores", 4, render_line_chart(chart)) +
         render_card("Top outliers", 4, render_table(rows)) + render_card("Outlying images", 4, images);
}

}  // namespace ispnmf::report
