#include "io/tables/selection.hpp"

#include <format>

#include <algorithm>
#include <ranges>

#include "io/tables/cells.hpp"
#include "io/tables/sequences.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {

std::vector<bool> parse_selection(const std::string& list, std::span<const std::string> names,
                                  Index item_count, std::string_view option_name) {
  std::vector<bool> is_selected(item_count);
  for (const std::string& entry : split_cells(list, ',')) {
    if (entry.empty()) continue;
    if (std::ranges::contains(names, entry)) {
      for (const auto& [index, name] : std::views::enumerate(names)) {
        if (name == entry) is_selected[index] = true;
      }
      continue;
    }
    const std::size_t dash_index = entry.find('-');
    const double first = try_parse_number(entry.substr(0, dash_index)).value_or(0);
    const double last =
        dash_index == std::string::npos ? first : try_parse_number(entry.substr(dash_index + 1)).value_or(0);
    const bool is_range = first >= 1 && first <= last && are_integers(std::array{first, last});
    const auto limit = static_cast<double>(item_count);
    if (!option_name.empty() && (!is_range || last > limit)) {
      throw Error(std::format("{}: {} is neither a name in the table nor an index from 1 to {}", option_name,
                              format_excerpt(entry), item_count));
    }
    if (is_range && first <= limit) {
      std::fill(is_selected.begin() + static_cast<Index>(first) - 1,
                is_selected.begin() + static_cast<Index>(std::min(last, limit)), true);
    }
  }
  return is_selected;
}

std::string format_selection(std::span<const std::string> names, Index index) {
  const std::string name = index < std::ssize(names) ? names[index] : "";
  const auto is_alphanumeric = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_';
  };
  if (name.empty() || name.starts_with('-') || name.find_first_of(",'\"") != std::string::npos ||
      format_excerpt(name) != std::format("'{}'", name) || std::ranges::count(names, name) > 1)
    return std::to_string(index + 1);
  return std::ranges::all_of(name, is_alphanumeric) ? name : format_excerpt(name);
}

std::string format_drop_or_keep_advice(std::string_view axis_name, const std::string& selection) {
  return std::format("pass --drop-{0} {1} to ignore it, or --keep-{0} {1} to read it as data", axis_name,
                     selection);
}

}  // namespace ispnmf::io
