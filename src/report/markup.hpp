#pragma once

#include <format>

#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"

/// HTML building blocks. An `Html` contains markup; any other string is plain text and must be converted by
/// `escape_html`.
namespace ispnmf::report {

using Html = std::string;

template <class... Arguments>
void append_format(Html& html, std::format_string<Arguments...> format_string, Arguments&&... arguments) {
  std::format_to(std::back_inserter(html), format_string, std::forward<Arguments>(arguments)...);
}

/// Escapes `raw_string` for use in element content or a quoted attribute. Truncates it to `max_length`
/// characters with an ellipsis, replaces control characters by spaces, and removes invalid UTF-8 bytes.
Html escape_html(std::string_view raw_string, std::size_t max_length = 200);

/// Formats `value` with `significant_digits` digits, or as an integer with thousands separators. Returns a
/// dash if it is not finite.
std::string format_number(double value, int significant_digits = 4);
std::string format_percent(double fraction);

/// Formats `count` with the singular or plural of `unit_name`, as in "1 sample" and "2,000 samples".
std::string format_quantity(Index count, std::string_view unit_name);

/// Returns the opening tag of a `width` x `height` SVG element that scales with its card.
Html open_svg(double width, double height, std::string_view description);

/// Renders a titled section that spans at least `column_span` of the page's 12 columns. Returns an empty
/// string if `body` is empty.
Html render_card(std::string_view title, int column_span, const Html& body, std::string_view caption = {});

/// Renders `rows` as an HTML table, with the first row as the header.
Html render_table(const std::vector<std::vector<Html>>& rows);

/// Renders a legend entry: a marker in `colour`, followed by `name`.
Html render_swatch(std::string_view colour, std::string_view name, std::size_t max_length = 28);

/// Returns the CSS colour for `colour_index`. Consecutive indices have contrasting colours, and a negative
/// index is grey.
std::string get_colour(Index colour_index);

}  // namespace ispnmf::report
