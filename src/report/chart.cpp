#include "report/chart.hpp"

#include <algorithm>
#include <cmath>

namespace ispnmf::report {
namespace {

bool is_drawable(double value) {
  return std::abs(value) < 1e300;
}

/// Maps data values to SVG coordinates.
class Axis {
 public:
  void include_value(double value) {
    if (!is_drawable(value)) return;
    min_value_ = std::min(min_value_, value);
    max_value_ = std::max(max_value_, value);
  }
  bool is_empty() const { return min_value_ > max_value_; }
  bool exceeds_ratio(double ratio) const { return min_value_ > 0 && max_value_ > ratio * min_value_; }

  /// Maps the minimum included value near `start_coordinate` and the maximum near `end_coordinate`. Call it
  /// after the last `include_value`.
  void set_output_range(double start_coordinate, double end_coordinate, bool is_logarithmic) {
    start_coordinate_ = start_coordinate;
    end_coordinate_ = end_coordinate;
    is_logarithmic_ = is_logarithmic;
    min_value_ = apply_scale(min_value_);
    max_value_ = apply_scale(max_value_);
    const double magnitude = std::max(std::abs(max_value_), 1e-290);
    const double margin = max_value_ - min_value_ > 1e-7 * magnitude ? 0.04 * (max_value_ - min_value_)
                          : max_value_ == 0                          ? 1
                                                                     : 0.1 * magnitude;
    min_value_ -= margin;
    max_value_ += margin;
  }

  double operator()(double value) const {
    return start_coordinate_ + (end_coordinate_ - start_coordinate_) *
                                   ((apply_scale(value) - min_value_) / (max_value_ - min_value_));
  }

  /// Returns up to six tick values, at multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> compute_ticks(bool is_integer) const {
    const double min_step =
        std::max((max_value_ - min_value_) / 6, is_integer || is_logarithmic_ ? 1.0 : 0.0);
    const double power_of_ten = std::pow(10, std::floor(std::log10(min_step)));
    const double step = power_of_ten * (min_step <= power_of_ten       ? 1
                                        : min_step <= 2 * power_of_ten ? 2
                                        : min_step <= 5 * power_of_ten ? 5
                                                                       : 10);
    std::vector<double> values;
    for (auto k = static_cast<Index>(std::ceil(min_value_ / step)); k * step <= max_value_; ++k) {
      values.push_back(is_logarithmic_ ? std::pow(10, k * step) : k * step);
      if (is_logarithmic_ && max_value_ - min_value_ < 3 && k + std::log10(3) <= max_value_)
        values.push_back(3 * values.back());
    }
    return values;
  }

 private:
  double apply_scale(double value) const { return is_logarithmic_ ? std::log10(value) : value; }

  double min_value_ = HUGE_VAL;
  double max_value_ = -HUGE_VAL;
  double start_coordinate_ = 0;
  double end_coordinate_ = 1;
  bool is_logarithmic_ = false;
};

/// Renders `curve` as an SVG path. Within each interval of one SVG unit along x, only the minimum and the
/// maximum are drawn.
Html render_curve(const Curve& curve, const Axis& x, const Axis& y) {
  const auto is_point_drawable = [&](Index i) { return is_drawable(curve.x[i]) && is_drawable(curve.y[i]); };
  const Index point_count = std::ssize(curve.y);
  Html path;
  Html markers;
  for (Index start_index = 0, end_index = 1; start_index < point_count; start_index = end_index++) {
    if (!is_point_drawable(start_index)) continue;
    const double left_x = x(curve.x[start_index]);
    while (end_index < point_count && (!is_point_drawable(end_index) || x(curve.x[end_index]) < left_x + 1))
      ++end_index;
    Index min_index = start_index;
    Index max_index = start_index;
    for (Index i = start_index; i < end_index; ++i) {
      if (is_point_drawable(i) && curve.y[i] < curve.y[min_index]) min_index = i;
      if (is_point_drawable(i) && curve.y[i] > curve.y[max_index]) max_index = i;
    }
    append_format(path, "{}{:.1f} {:.1f}", start_index > 0 && is_point_drawable(start_index - 1) ? 'L' : 'M',
                  left_x, y(curve.y[std::min(min_index, max_index)]));
    const Index last_index = std::max(min_index, max_index);
    if (min_index != max_index)
      append_format(path, "L{:.1f} {:.1f}", x(curve.x[last_index]), y(curve.y[last_index]));
    if (point_count <= 30)
      append_format(markers, R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.6"/>)", left_x, y(curve.y[start_index]));
    if (const double deviation = curve.deviations.empty() ? 0 : curve.deviations[start_index];
        deviation > 0 && is_drawable(deviation))
      append_format(markers, R"(<path d="M{:.1f} {:.1f}V{:.1f}" stroke="{}"/>)", left_x,
                    y(curve.y[start_index] - deviation), y(curve.y[start_index] + deviation), curve.colour);
  }
  return std::format(R"(<g fill="{0}"><path class="curve" d="{1}" fill="none" stroke="{0}" stroke-width="2" )"
                     R"(stroke-linejoin="round" stroke-linecap="round"/>{2}</g>)",
                     curve.colour, path, markers);
}

}  // namespace

Html render_line_chart(const Chart& chart) {
  Axis x;
  Axis y;
  for (const Curve& curve : chart.curves) {
    for (std::size_t i = 0; i < curve.y.size(); ++i) {
      x.include_value(curve.x[i]);
      y.include_value(curve.y[i]);
      if (curve.deviations.empty()) continue;
      y.include_value(curve.y[i] - curve.deviations[i]);
      y.include_value(curve.y[i] + curve.deviations[i]);
    }
  }
  if (x.is_empty() || y.is_empty()) return {};
  constexpr double kTopY = 8;
  const double height = 140 + chart.width / 4;
  const double bottom_y = height - 36;
  const double right_x = chart.width - 14;
  y.set_output_range(bottom_y, kTopY, chart.allows_log_y && y.exceeds_ratio(30));
  std::size_t max_label_length = 0;
  for (const double tick : y.compute_ticks(false))
    max_label_length = std::max(max_label_length, format_number(tick, 9).size());
  const double left_x = 24 + 6.5 * static_cast<double>(max_label_length);
  x.set_output_range(left_x, right_x, chart.allows_log_x && x.exceeds_ratio(10));

  Html svg = open_svg(chart.width, height, chart.y_title + " by " + chart.x_title);
  for (const double tick : y.compute_ticks(false)) {
    append_format(
        svg,
        R"(<path d="M{0} {1:.1f}H{2}" stroke="#e8ecf1"/><text x="{3}" y="{1:.1f}" dy=".35em" text-anchor="end">{4}</text>)",
        left_x, y(tick), right_x, left_x - 5, format_number(tick, 9));
  }
  for (const double tick : x.compute_ticks(chart.has_integer_x)) {
    append_format(
        svg,
        R"(<path d="M{0:.1f} {1}v4" stroke="#94a3b8"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
        x(tick), bottom_y, bottom_y + 16, format_number(tick, 9));
  }
  append_format(svg, R"(<path d="M{} {}H{}" stroke="#94a3b8"/>)", left_x, bottom_y, right_x);
  append_format(svg, R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (left_x + right_x) / 2,
                height - 4, escape_html(chart.x_title));
  append_format(svg, R"svg(<text transform="translate(10 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
                (kTopY + bottom_y) / 2, escape_html(chart.y_title));
  if (chart.marked_x)
    append_format(svg, R"(<path d="M{:.1f} {}V{}" stroke="#0f172a" stroke-dasharray="4 3"/>)",
                  x(*chart.marked_x), kTopY, bottom_y);
  for (const Curve& curve : chart.curves) svg += render_curve(curve, x, y);
  return svg + "</svg>";
}

Html render_legend(const std::vector<Curve>& curves) {
  Html html;
  for (const Curve& curve : curves) html += render_swatch(curve.colour, curve.name, 60);
  return curves.size() > 1 ? R"(<div class="legend">)" + html + "</div>" : "";
}

Html render_bar_chart(const std::vector<Bar>& bars) {
  if (bars.empty()) return {};
  const double max_length = std::ranges::max(bars, {}, &Bar::length).length;
  Html html = R"(<div class="bars">)";
  for (const Bar& bar : bars) {
    append_format(html, R"(<bdi>{}</bdi><i style="width:{:.0f}%;background:{}"></i><span>{}</span>)",
                  escape_html(bar.name, 24), bar.length > 0 ? 100 * bar.length / max_length : 0, bar.colour,
                  escape_html(bar.value_label));
  }
  return html + "</div>";
}

}  // namespace ispnmf::report
