
#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <ranges>
#include <set>

#include "ispnmf/format.hpp"
#include "report/cards.hpp"
#include "report/chart.hpp"
#include "report/command_line.hpp"
#include "workflow/input.hpp"

namespace ispnmf::report {
namespace {

std::string get_method_title(const ReportInput& input) {
  static const std::map<std::string, std::string> model_titles{{"isp", "Structure-preserving NMF"},
                                                               {"nmf", "NMF"},
                                                               {"semi", "Semi-NMF"},
                                                               {"svd", "Truncated SVD"},
                                                               {"pca", "PCA"}};
  const std::string command = input.get_string("command");
  if (command == "subspace")
    return "Subspace clustering by " + boost::to_upper_copy(input.get_string("method"));
  if (command == "rank") return "Rank selection";
  const std::string model_file_name = std::filesystem::path(input.get_string("model_path")).filename();
  if (command == "transform") return "New samples under " + model_file_name;
  if (command == "classify") return "Classification by " + model_file_name;
  const auto match_iterator = model_titles.find(input.get_string("model"));
  return match_iterator != model_titles.end() ? match_iterator->second : command;
}

double sum_phase_seconds(const ReportInput& input) {
  double total = 0;
  for (const auto& [phase, seconds] : input.phase_seconds) total += seconds;
  return total;
}

/// Returns (name, formatted value) pairs, with the same names for every result. A missing value is an empty
/// string.
std::vector<std::pair<std::string, std::string>> list_key_metrics(const ReportInput& input) {
  const auto format_attribute = [&](const char* key) {
    return input.find_number(key) ? format_number(*input.find_number(key)) : "";
  };
  const auto format_score = [&](const char* key) {
    return input.find_number(key) ? format_percent(*input.find_number(key)) : "";
  };
  const auto format_if_positive = [](double value) { return value > 0 ? format_number(value) : ""; };
  const bool has_recommended_rank = input.find_number("recommended_rank") > 0;
  return {{"samples", format_attribute("samples")},
          {"features", format_attribute("features")},
          {"rank", has_recommended_rank ? ""
                                        : format_if_positive(input.file.get_column_count(
                                              "W", input.file.get_feature_count()))},
          {"recommended rank", has_recommended_rank ? format_attribute("recommended_rank") : ""},
          {"clusters", format_if_positive(input.clusters.distinct_count)},
          {"accuracy", format_score("accuracy")},
          {"NMI", format_score("nmi")},
          {"ARI", format_score("ari")},
          {"relative error", format_attribute("relative_error")},
          {"iterations", format_if_positive(input.find_number("iterations").value_or(0))},
          {"seconds", input.phase_seconds.empty() ? "" : format_number(sum_phase_seconds(input), 3)}};
}

std::string describe_termination(const ReportInput& input) {
  if (input.get_string("kind") == "checkpoint")
    return std::format("unfinished: a checkpoint in the phase '{}'", input.get_string("phase"));
  const std::string reason = input.get_string("stop_reason");
  return reason == "max_iter" ? "reached the iteration limit" : reason;
}

/// Formats the options of `input` whose values differ in any other element of `inputs`.
std::string format_differing_options(const ReportInput& input, const std::vector<ReportInput>& inputs) {
  std::vector<std::string> differing_options;
  for (const auto& [name, value] : list_defining_options(input.options)) {
    const auto has_different_value = [&, &key = name](const ReportInput& other_input) {
      return other_input.options.contains(key)
                 ? other_input.options.at(key) != input.options.at(key)
                 : other_input.get_string("command") == input.get_string("command");
    };
    if (name != "model" && name != "rank" && std::ranges::any_of(inputs, has_different_value))
      differing_options.push_back(std::format("{} {}", name, value));
  }
  return join_values(differing_options, ", ");
}

}  // namespace

Html render_headline(const ReportInput& input) {
  const std::vector<std::filesystem::path> paths = workflow::list_stored_input_paths(input.root_attributes);
  std::vector<std::string> subtitle_fields{
      get_method_title(input),
      paths.size() > 1 ? format_quantity(std::ssize(paths), "input")
                       : std::filesystem::path(input.get_string("input_path")).filename().string(),
      describe_termination(input)};
  std::erase(subtitle_fields, "");
  Html html = std::format("<header><h2>{}</h2><p>{}</p><dl>", escape_html(input.name),
                          escape_html(join_values(subtitle_fields, " · ")));
  for (const auto& [name, value] : list_key_metrics(input)) {
    if (!value.empty()) append_format(html, "<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  }
  return html + "</dl></header>\n";
}

Html render_comparison_card(const std::vector<ReportInput>& inputs) {
  std::vector<std::vector<Html>> rows{{"result", "method"}};
  std::set<std::string> available_metrics;
  for (const ReportInput& input : inputs) {
    for (const auto& [name, value] : list_key_metrics(input)) {
      if (!value.empty()) available_metrics.insert(name);
    }
  }
  for (const auto& [name, value] : list_key_metrics(inputs[0])) {
    if (available_metrics.contains(name)) rows[0].push_back(name);
  }
  for (const auto& [colour_index, input] : std::views::enumerate(inputs)) {
    rows.push_back({render_swatch(get_colour(colour_index), input.name, 60),
                    std::format("{}<small>{}</small>", escape_html(get_method_title(input)),
                                escape_html(format_differing_options(input, inputs)))});
    for (const auto& [name, value] : list_key_metrics(input)) {
      if (available_metrics.contains(name)) rows.back().push_back(value.empty() ? "–" : value);
    }
  }
  return render_card("Results", 12, render_table(rows),
                     "Under each method are the options in which the results differ.");
}

Html render_time_card(const ReportInput& input) {
  std::vector<Bar> bars;
  bars.reserve(input.phase_seconds.size());
  for (const auto& [phase, seconds] : input.phase_seconds)
    bars.push_back({phase, seconds,
                    std::format("{:.{}f} s", seconds,
                                seconds < 1     ? 3
                                : seconds < 100 ? 1
                                                : 0),
                    get_colour(0)});
  std::ranges::stable_sort(bars, std::greater<>(), &Bar::length);
  return render_card("Time per phase", 4, render_bar_chart(bars),
                     "Of the run that wrote the file, without any before a restart.");
}

}  // namespace ispnmf::report
