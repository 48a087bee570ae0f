// Curves and scatter plots. Series differ in marker and dash as well as in colour.
#pragma once

#include <string>
#include <vector>

namespace warpcast::report {

struct Axis {
  std::string title;
  bool logarithmic = false;
  std::vector<std::string> categories;  // if any, a point's coordinate is an index into these
};

struct PlotPoint {
  double x = 0, y = 0;
  std::string hint;
};

struct Series {
  std::string name;
  std::vector<PlotPoint> points;
  bool joined = true, marked = true;
};

struct Plot {
  Axis x, y;
  std::vector<Series> series;
  std::string caption;
  double band = 0;  // above 0: both axes share a range, with y = x drawn and this share either side of it
};

// Points that an axis cannot show (not finite, or not positive on a logarithmic one) are left out.
[[nodiscard]] std::string plot_html(const Plot& plot);
// A file of its own, with the plots one below another.
[[nodiscard]] std::string plots_svg(const std::vector<Plot>& plots);

}  // namespace warpcast::report
