#pragma once

#include <optional>

#include "report/markup.hpp"

namespace ispnmf::report {

/// A data series. A non-finite point is rendered as a gap.
struct Curve {
  std::string name;
  std::string colour;
  std::vector<double> x;  ///< ascending
  std::vector<double> y;
  std::vector<double> deviations = {};  ///< the standard deviation of each y, or empty
};

struct Chart {
  std::string x_title;
  std::string y_title;
  std::vector<Curve> curves = {};
  bool has_integer_x = false;
  bool allows_log_x = false;  ///< each applies only to positive values that span orders of magnitude
  bool allows_log_y = false;
  std::optional<double> marked_x = {};
  double width = 280;
};

/// Renders `chart` as SVG, whose size is bounded independently of the point count. Returns an empty string if
/// there is no finite point.
Html render_line_chart(const Chart& chart);

Html render_legend(const std::vector<Curve>& curves);

struct Bar {
  std::string name;
  double length = 0;
  std::string value_label;  ///< the formatted value
  std::string colour;
};

Html render_bar_chart(const std::vector<Bar>& bars);

}  // namespace ispnmf::report
