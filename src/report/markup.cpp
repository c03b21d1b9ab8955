#include "report/markup.hpp"

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>

#include "io/streams/text.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::report {

Html escape_html(std::string_view raw_string, std::size_t max_length) {
  std::u32string code_points =
      boost::locale::conv::utf_to_utf<char32_t>(raw_string.data(), raw_string.data() + raw_string.size());
  if (code_points.size() > max_length) code_points.replace(max_length - 1, std::u32string::npos, U"…");
  Html html;
  for (const char character : io::to_utf8(code_points)) {
    if (std::string_view("&<>\"'").contains(character)) {
      append_format(html, "&#{};", static_cast<int>(character));
    } else {
      html += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    }
  }
  return html;
}

std::string format_number(double value, int significant_digits) {
  if (!std::isfinite(value)) return "–";
  const double magnitude = std::abs(value);
  if (magnitude < 1e3 || magnitude >= 1e10 || (significant_digits > 4 && value != std::round(value)))
    return std::format("{:.{}g}", value + 0.0, significant_digits);  // adding 0.0 converts -0.0 to 0.0
  return format_count(std::llround(value));
}

std::string format_percent(double fraction) {
  return std::isfinite(fraction) ? std::format("{:.1f}%", 100 * fraction) : "–";
}

std::string format_quantity(Index count, std::string_view unit_name) {
  return std::format("{} {}{}", format_number(count), unit_name,
                     count == 1                 ? ""
                     : unit_name.ends_with('s') ? "es"
                                                : "s");
}

Html open_svg(double width, double height, std::string_view description) {
  return std::format(
      R"(<svg viewBox="0 0 {0:.0f} {1:.0f}" style="max-width:{2:.0f}px" role="img" aria-label="{3}" )"
      R"(font-size="11" fill="#475569">)",
      width, height, 1.25 * width, escape_html(description));
}

Html render_card(std::string_view title, int column_span, const Html& body, std::string_view caption) {
  if (body.empty()) return {};
  return std::format("<section class=\"card\" style=\"--columns:{}\"><h3>{}</h3>\n{}\n{}</section>\n",
                     column_span, escape_html(title), body,
                     caption.empty() ? "" : "<p>" + escape_html(caption, 1000) + "</p>");
}

Html render_table(const std::vector<std::vector<Html>>& rows) {
  Html html = R"(<div class="scroll"><table>)";
  for (const std::vector<Html>& row : rows) {
    html += "<tr>";
    for (const Html& cell : row)
      append_format(html, "<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table></div>";
}

Html render_swatch(std::string_view colour, std::string_view name, std::size_t max_length) {
  return std::format(R"(<span class="swatch"><i style="background:{}"></i><bdi>{}</bdi></span>)", colour,
                     escape_html(name, max_length));
}

std::string get_colour(Index colour_index) {
  static constexpr std::array kPalette{"#2f6fd0", "#f08a24", "#2ca05a", "#dc3d43", "#8e5bd0",
                                       "#12b0c4", "#e668b3", "#94603c", "#b5b820", "#334766",
                                       "#8fb8f0", "#f5c542", "#86d68f", "#f79c94", "#c5a8ec",
                                       "#0c6e6e", "#96205f", "#cfa67e", "#5c7016", "#4b2a99"};
  if (colour_index < 0) return "#c3c9d2";
  if (colour_index < std::ssize(kPalette)) return kPalette[colour_index];
  return std::format("hsl({},62%,{}%)", colour_index * 137 % 360,
                     36 + colour_index % 3 * 14);  // 137 = the golden angle
}

}  // namespace ispnmf::report
