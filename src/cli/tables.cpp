// The results that are printed as tables.

#include <algorithm>
#include <cmath>
#include <format>
#include <nlohmann/json.hpp>
#include <ranges>

#include "cli/summary.hpp"

namespace ispnmf::cli {
namespace {

void print_confusion_table(Console& console, const std::vector<std::string>& class_names,
                           std::span<const std::int64_t> counts) {
  const bool uses_abbreviations =
      std::ranges::any_of(class_names, [](const std::string& name) { return name.size() > 7; });
  const auto format_heading = [&](std::size_t class_index) {
    return uses_abbreviations ? std::string(1, static_cast<char>('a' + class_index))
                              : class_names[class_index];
  };
  std::string line = std::format("  {:<30}", "true \\ predicted");
  for (std::size_t j = 0; j < class_names.size(); ++j) line += std::format(" {:>7}", format_heading(j));
  console.print_info(line);
  for (const auto& [i, row] : counts | std::views::chunk(class_names.size()) | std::views::enumerate) {
    line = std::format("  {:<30.30}", (uses_abbreviations ? format_heading(i) + ": " : "") + class_names[i]);
    for (const std::int64_t sample_count : row) line += std::format(" {:>7}", sample_count);
    console.print_info(line);
  }
}

void print_top_misclassifications(Console& console, const std::vector<std::string>& class_names,
                                  std::span<const std::int64_t> counts) {
  const std::size_t class_count = class_names.size();
  std::vector<std::size_t> cell_indices;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0 && i / class_count != i % class_count) cell_indices.push_back(i);
  }
  std::ranges::stable_sort(cell_indices, std::greater(), [&](std::size_t i) { return counts[i]; });
  if (!cell_indices.empty()) console.print_info("  the most frequent misclassifications:");
  for (const std::size_t i : cell_indices | std::views::take(5)) {
    console.print_info(std::format("    {} of '{:.40}' predicted as '{:.40}'", counts[i],
                                   class_names[i / class_count], class_names[i % class_count]));
  }
}

}  // namespace

void print_confusion_matrix(Console& console, const ResultData& result) {
  constexpr std::size_t kMaxTableClassCount = 12;
  std::vector<std::string> class_names = get_strings(result, "classes");
  if (class_names.empty() || !result.arrays.contains("confusion")) return;
  for (std::string& name : class_names) name = replace_control_characters(name);
  const std::span counts = result.arrays.at("confusion").get_values<std::int64_t>();
  if (counts.size() != class_names.size() * class_names.size()) return;  // the file has been edited
  (class_names.size() <= kMaxTableClassCount ? print_confusion_table : print_top_misclassifications)(
      console, class_names, counts);
}

void print_rank_table(Console& console, const ResultData& result, Json& summary) {
  if (!result.arrays.contains("sweep/rank")) return;
  Json rows = Json::array();
  for (const auto& [path, array] : result.arrays) {
    if (!path.starts_with("sweep/")) continue;
    const std::string column_name = path.substr(path.find('/') + 1);
    for (std::int64_t i = 0; i < array.row_count; ++i) {
      rows[i][column_name] = array.data_type == DataType::kInt64 ? Json(array.get_values<std::int64_t>()[i])
                                                                 : Json(array.get_values<double>()[i]);
    }
  }

  constexpr const char* kRowFormat = "{:>6}{:>16}{:>11}{:>16}{:>11}{:>6}{}";
  console.print_info(std::format(kRowFormat, "rank", "held-out error", "deviation", "training error",
                                 "stability", "fits", ""));
  for (const Json& row : rows) {
    const auto format_cell = [&](const char* name) {
      const double value = row.value(name, std::nan(""));
      return std::isnan(value) ? "undefined" : std::format("{:.4f}", value);
    };
    const int failed_count = row.value("failed", 0);
    console.print_info(std::format(kRowFormat, row.value("rank", 0), format_cell("heldout_error"),
                                   format_cell("heldout_deviation"), format_cell("training_error"),
                                   format_cell("stability"), row.value("fits", 0),
                                   failed_count > 0 ? std::format("  ({} failed)", failed_count) : ""));
  }
  if (const auto rank = get_attribute<std::int64_t>(result.attributes.at("/"), "recommended_rank");
      rank > 0) {
    const bool is_range_end = rows.size() > 1 && rank == rows.back().value("rank", 0);
    console.print_info(
        std::format("Recommended rank: {}{}", rank,
                    is_range_end ? ", the highest tried; a higher one may predict better still" : ""));
  }
  summary["sweep"] = std::move(rows);
}

}  // namespace ispnmf::cli
