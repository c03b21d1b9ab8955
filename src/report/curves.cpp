#include <algorithm>
#include <numeric>

#include "io/streams/descriptor.hpp"
#include "report/cards.hpp"
#include "report/chart.hpp"

namespace ispnmf::report {
namespace {

/// Returns whether the final x values of `curves` differ by a factor above 20, which a linear axis cannot
/// resolve.
bool needs_log_x_axis(const std::vector<Curve>& curves) {
  std::vector<double> final_x_values;
  final_x_values.reserve(curves.size());
  for (const Curve& curve : curves) final_x_values.push_back(curve.x.back());
  return !final_x_values.empty() && std::ranges::max(final_x_values) > 20 * std::ranges::min(final_x_values);
}

Html render_history_card(const std::vector<ReportInput>& inputs, const std::string& series_name,
                         const std::string& title, const std::string& caption) {
  const bool is_comparison = inputs.size() > 1;
  Chart iteration_chart{.x_title = "iteration",
                        .y_title = title,
                        .has_integer_x = true,
                        .width = is_comparison ? 520.0 : 280.0};
  Chart time_chart{.x_title = "seconds", .y_title = title, .width = iteration_chart.width};
  for (Index input_index = 0; input_index < std::ssize(inputs); ++input_index) {
    const ReportInput& input = inputs[input_index];
    run_with_error_context<InputError>(input.path, [&] {
      Curve curve{input.name, get_colour(input_index), {}, input.file.read_numbers("history/" + series_name)};
      if (curve.y.empty()) return;
      curve.x = input.file.read_numbers("history/seconds", curve.y.size());
      if (!curve.x.empty()) time_chart.curves.push_back(curve);
      curve.x.resize(curve.y.size());
      std::iota(curve.x.begin(), curve.x.end(), 1);
      iteration_chart.curves.push_back(std::move(curve));
    });
  }
  for (Chart* chart : {&iteration_chart, &time_chart}) {
    chart->allows_log_x = needs_log_x_axis(chart->curves);
    chart->allows_log_y = true;
  }
  const Html charts = render_line_chart(iteration_chart) + render_line_chart(time_chart);
  if (charts.empty()) return {};
  return render_card("Convergence: " + title, is_comparison ? 12 : 6,
                     R"(<div class="pair">)" + charts + "</div>" + render_legend(iteration_chart.curves),
                     caption);
}

}  // namespace

Html render_convergence_cards(const std::vector<ReportInput>& inputs) {
  std::string objective_caption;
  std::string error_caption = "The misfit over ‖X‖, on the matrix that was fitted.";
  if (inputs.size() > 1)
    objective_caption = "Objectives compare only within one model, loss and set of penalties. ";
  if (std::ranges::any_of(inputs,
                          [](const ReportInput& input) { return input.file.has_object("history/kl"); })) {
    objective_caption += "The structure term's weight changes where its warm-up ends.";
    error_caption += " The structure term can raise it.";
  }
  return render_history_card(inputs, "objective", "objective", objective_caption) +
         render_history_card(inputs, "relative_error", "relative error", error_caption) +
         render_history_card(inputs, "residual", "residual",
                             "Of the constraints. The objective may rise while it falls.");
}

Html render_sweep_cards(const ReportInput& input) {
  const std::vector<double> ranks = input.file.read_numbers("sweep/rank");
  if (ranks.empty()) return {};
  const auto read_column = [&](const std::string& name) {
    return input.file.read_numbers("sweep/" + name, ranks.size());
  };
  Chart error_chart{.x_title = "rank", .y_title = "error", .has_integer_x = true, .width = 360};
  if (input.find_number("recommended_rank") > 0) error_chart.marked_x = input.find_number("recommended_rank");
  Chart stability_chart = error_chart;
  error_chart.curves = {{"held-out entries", get_colour(0), ranks, read_column("heldout_error"),
                         read_column("heldout_deviation")},
                        {"training entries", get_colour(1), ranks, read_column("training_error")}};
  stability_chart.y_title = "stability";
  stability_chart.curves = {{"", get_colour(2), ranks, read_column("stability")}};

  std::vector<std::vector<Html>> rows{{"rank"}};
  for (const double rank : ranks)
    rows.push_back(
        {rank == error_chart.marked_x ? "<mark>" + format_number(rank) + "</mark>" : format_number(rank)});
  for (const auto& [name, title] : {std::pair("heldout_error", "held-out"),
                                    {"training_error", "training"},
                                    {"stability", "stability"},
                                    {"fits", "fits"},
                                    {"failed", "failed"}}) {
    const std::vector<double> values = read_column(name);
    if (!values.empty()) rows[0].emplace_back(title);
    for (std::size_t i = 0; i < values.size(); ++i) rows[i + 1].push_back(format_number(values[i]));
  }
  const Html error_svg = render_line_chart(error_chart);
  return render_card("Error by rank", 4,
                     error_svg.empty() ? "" : error_svg + render_legend(error_chart.curves),
                     std::string("Bars show the deviation.") +
                         (error_chart.marked_x ? " The dashed line is the recommended rank." : "")) +
         render_card("Stability by rank", 4, render_line_chart(stability_chart),
                     "How well the restarts agree on the components.") +
         render_card("Rank sweep", 4, render_table(rows));
}

}  // namespace ispnmf::report
