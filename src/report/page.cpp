#include "report/page.hpp"

#include <algorithm>

#include "io/streams/descriptor.hpp"
#include "report/cards.hpp"
#include "report/style.hpp"

namespace ispnmf::report {
namespace {

/// The maximum number of results with a detailed section. Further results appear only in the comparison.
constexpr Index kMaxDetailedResultCount = 6;

/// Opens the results at `paths`. Each is labelled with its file name, or with its path if the file name is
/// not unique.
std::vector<ReportInput> open_report_inputs(const std::vector<std::string>& paths,
                                            const ImageLayout& image_layout) {
  const auto get_file_name = [](const std::string& path) {
    return std::filesystem::path(path).filename().string();
  };
  std::vector<ReportInput> inputs;
  for (const std::string& path : paths) {
    const bool is_ambiguous = std::ranges::count(paths, get_file_name(path), get_file_name) > 1;
    run_with_error_context<InputError>(
        path, [&] { inputs.emplace_back(path, is_ambiguous ? path : get_file_name(path), image_layout); });
  }
  return inputs;
}

Html render_article(const Html& header, const Html& cards) {
  return std::format("<article>{}<div class=\"cards\">\n{}</div></article>\n", header, cards);
}

Html render_details(const ReportInput& input, double budget_fraction, const Html& convergence_html) {
  return run_with_error_context<InputError>(input.path, [&] {
    const Html scene_card = render_scene_card(input, budget_fraction);
    return render_article(render_headline(input),
                          render_sweep_cards(input) + scene_card +
                              render_embedding_cards(input, budget_fraction) + render_confusion_card(input) +
                              (scene_card.empty() ? render_basis_card(input, budget_fraction) : "") +
                              render_reconstruction_card(input, budget_fraction) +
                              render_outlier_cards(input, budget_fraction) + convergence_html +
                              render_time_card(input) + render_command_card(input));
  });
}

}  // namespace

std::string render_page(const std::vector<std::string>& paths, const ImageLayout& image_layout) {
  const std::vector<ReportInput> inputs = open_report_inputs(paths, image_layout);
  const Index result_count = std::ssize(inputs);
  const Index detailed_count = std::min(result_count, kMaxDetailedResultCount);
  const Html title =
      result_count > 1 ? std::format("{} results compared", result_count) : escape_html(inputs[0].name);
  const Html convergence_html = render_convergence_cards(inputs);
  Html body;
  if (result_count > 1) {
    const Html header = std::format(
        "<header><h2>{}</h2><p>{}</p></header>", title,
        detailed_count < result_count ? std::format("The first {} follow in detail.", detailed_count) : "");
    body = render_article(header, render_comparison_card(inputs) + convergence_html);
  }
  for (Index i = 0; i < detailed_count; ++i)
    body += render_details(inputs[i], 1 / static_cast<double>(detailed_count),
                           result_count > 1 ? "" : convergence_html);
  return std::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} · ispnmf</title>
<style>{}</style></head>
<body>
{}</body></html>
)",
                     title, kStyleSheet, body);
}

}  // namespace ispnmf::report
