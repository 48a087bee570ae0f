#include "sim/report/html/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include "sim/report/html/svg.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

constexpr double plot_width = 540, legend_row = 18, letter_width = 6.5;
constexpr std::size_t colours = 6;

// Relative to the point: circle, square, triangle, diamond, and triangle upside down.
constexpr std::array<std::string_view, 5> markers = {"m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0", "m-3-3h6v6h-6z",
                                                     "m0-4l4 7h-8z", "m0-4l4 4l-4 4l-4-4z", "m0 4l4-7h-8z"};

struct Tick {
  double value = 0;
  std::string text;
};

// An axis with its range chosen.
class Scale {
 public:
  explicit Scale(const Axis& axis) : axis_(&axis) {}

  [[nodiscard]] bool shows(double value) const { return std::isfinite(value) && (!axis_->logarithmic || value > 0); }
  [[nodiscard]] bool empty() const { return low_ > high_; }

  void include(double value) {
    low_ = std::min(low_, position(value));
    high_ = std::max(high_, position(value));
  }

  void add_margin(bool below) {
    const double margin = !axis_->categories.empty() ? 0.5
                          : high_ > low_             ? (high_ - low_) * 0.05
                                                     : std::max(0.5, std::abs(low_) / 2);
    low_ -= below ? margin : 0;
    high_ += margin;
  }

  [[nodiscard]] double share(double value) const { return (position(value) - low_) / (high_ - low_); }
  [[nodiscard]] double value_at(double share) const {
    const double at = low_ + share * (high_ - low_);
    return axis_->logarithmic ? std::pow(10, at) : at;
  }

  [[nodiscard]] std::vector<Tick> ticks() const {
    constexpr std::size_t most_categories = 10;
    std::vector<Tick> result;
    const std::vector<std::string>& names = axis_->categories;
    const std::size_t step = (names.size() + most_categories - 1) / most_categories;
    for (std::size_t i = 0; i < names.size(); i += step)
      result.push_back({static_cast<double>(i), shortened(names[i], 72 * step / names.size())});
    if (!names.empty()) return result;
    for (const double value : axis_->logarithmic&& high_ - low_ > 1 ? decades() : even_steps())
      if (shows(value) && share(value) >= 0 && share(value) <= 1) result.push_back({value, tick_text(value)});
    return result;
  }

 private:
  [[nodiscard]] double position(double value) const { return axis_->logarithmic ? std::log10(value) : value; }

  static std::string tick_text(double value) {
    if (std::abs(value) >= 1e6) return text_of("{:g}M", value / 1e6);
    return std::abs(value) >= 1e4 ? text_of("{:g}k", value / 1e3) : text_of("{:g}", value);
  }

  [[nodiscard]] std::vector<double> decades() const {
    std::vector<double> values;
    for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power)
      for (const double multiple : {1, 2, 5})
        if (multiple == 1 || high_ - low_ < 3) values.push_back(multiple * std::pow(10, power));
    return values;
  }

  [[nodiscard]] std::vector<double> even_steps() const {
    constexpr int most = 8;
    const double low = value_at(0), rough = (value_at(1) - low) / (most - 2);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    std::vector<double> values;
    for (int i = 0; i < most; ++i) values.push_back((std::floor(low / step) + i) * step);
    return values;
  }

  const Axis* axis_;
  double low_ = std::numeric_limits<double>::infinity(), high_ = -std::numeric_limits<double>::infinity();
};

struct Frame {
  Box area;
  Scale x, y;

  [[nodiscard]] bool shows(const PlotPoint& point) const { return x.shows(point.x) && y.shows(point.y); }
  [[nodiscard]] Point place(double across, double up) const {
    return {area.x + x.share(across) * area.width, area.bottom() - y.share(up) * area.height};
  }
};

Frame frame_of(const Plot& plot) {
  Frame frame{{62, 6, plot_width - 76, plot.band > 0 ? 380.0 : 220.0}, Scale(plot.x), Scale(plot.y)};
  for (const Series& series : plot.series)
    for (const PlotPoint& point : series.points) {
      if (!frame.shows(point)) continue;
      frame.x.include(point.x);
      frame.y.include(point.y);
      if (plot.band > 0) frame.x.include(point.y);
    }
  if (frame.x.empty()) return frame;
  if (!plot.y.logarithmic) frame.y.include(0);
  frame.x.add_margin(true);
  frame.y.add_margin(plot.y.logarithmic);
  if (plot.band > 0) frame.y = frame.x;
  return frame;
}

void draw_axes(Svg& svg, const Plot& plot, const Frame& frame) {
  const Box& area = frame.area;
  for (const Tick& tick : frame.x.ticks()) {
    const double x = area.x + frame.x.share(tick.value) * area.width;
    svg.line({x, area.y}, {x, area.bottom()}, "grid");
    svg.label({x, area.bottom() + 12}, tick.text, "faint small middle");
  }
  for (const Tick& tick : frame.y.ticks()) {
    const double y = area.bottom() - frame.y.share(tick.value) * area.height;
    svg.line({area.x, y}, {area.right(), y}, "grid");
    svg.label({area.x - 6, y}, tick.text, "faint small end");
  }
  svg.rectangle(area, "idle");
  svg.label({area.centre().x, area.bottom() + 30}, plot.x.title, "middle");
  svg.upright_label({12, area.centre().y}, plot.y.title, "middle");
}

void draw_band(Svg& svg, double band, const Frame& frame) {
  const double low = frame.x.value_at(0), high = frame.x.value_at(1);
  for (const double slope : {1 - band, 1.0, 1 + band}) {
    const double from = std::max(low, low / slope), to = std::min(high, high / slope);
    if (from < to)
      svg.line(frame.place(from, from * slope), frame.place(to, to * slope), slope == 1 ? "curve faint" : "guide");
  }
}

void draw_marker(Svg& svg, Point at, std::size_t number, std::string_view hint) {
  svg.path(text_of("M{:.1f} {:.1f}{}", at.x, at.y, markers[number % markers.size()]),
           text_of("mark s{}{}", number % colours, number / markers.size() % 2 == 1 ? " hollow" : ""), hint);
}

void draw_series(Svg& svg, const Series& series, std::size_t number, const Frame& frame) {
  std::string steps;
  for (const PlotPoint& point : series.points) {
    if (!frame.shows(point)) continue;
    const Point at = frame.place(point.x, point.y);
    steps += text_of("{}{:.1f} {:.1f}", steps.empty() ? 'M' : 'L', at.x, at.y);
    if (series.marked) draw_marker(svg, at, number, point.hint);
  }
  if (series.joined && !steps.empty()) svg.path(steps, text_of("curve s{}", number % colours), series.name);
}

// Returns where it ends.
double draw_legend(Svg& svg, const Plot& plot, Point start) {
  Point at = start;
  for (const Series& series : plot.series) {
    if (series.name.empty()) continue;
    const auto number = static_cast<std::size_t>(&series - plot.series.data());
    const std::string name = shortened(series.name, 60);
    const double room = 44 + letter_width * static_cast<double>(display_width(name));
    if (at.x > start.x && at.x + room > plot_width) at = {start.x, at.y + legend_row};
    if (series.joined) svg.line(at, {at.x + 24, at.y}, text_of("curve s{}", number % colours));
    if (series.marked) draw_marker(svg, {at.x + 12, at.y}, number, {});
    svg.label({at.x + 29, at.y}, name, "small");
    at.x += room;
  }
  return at.x > start.x ? at.y + legend_row / 2 : at.y - legend_row / 2;
}

// Returns its height, which is 0 if there is nothing to draw.
double draw_plot(Svg& svg, const Plot& plot) {
  const Frame frame = frame_of(plot);
  if (frame.x.empty()) return 0;
  draw_axes(svg, plot, frame);
  if (plot.band > 0) draw_band(svg, plot.band, frame);
  for (std::size_t i = 0; i < plot.series.size(); ++i) draw_series(svg, plot.series[i], i, frame);
  return draw_legend(svg, plot, {frame.area.x, frame.area.bottom() + 52});
}

// The light theme of report.css, without the variables that editors and converters cannot read.
constexpr std::string_view picture_style = R"(
text { font: 13px sans-serif; fill: #1b2330 }
text.faint { fill: #586477 } text.small { font-size: 11px } .middle { text-anchor: middle } .end { text-anchor: end }
.idle, .grid { fill: none; stroke: #d5dae2 } .guide { fill: none; stroke: #586477; stroke-dasharray: 4 4 }
.curve { fill: none; stroke: currentColor; stroke-width: 1.8 }
.mark { fill: currentColor; fill-opacity: .7; stroke: currentColor } .hollow { fill-opacity: 0 }
.s0 { color: #1763c6 } .s1 { color: #bf3514 } .s2 { color: #14753f }
.s3 { color: #7d3fc0 } .s4 { color: #945b00 } .s5 { color: #087a85 }
.curve.s1, .curve.s4 { stroke-dasharray: 7 3 } .curve.s2, .curve.s5 { stroke-dasharray: 2 3 }
)";

}  // namespace

std::string plot_html(const Plot& plot) {
  Svg svg;
  const double height = draw_plot(svg, plot);
  return height == 0 ? "" : svg.figure(plot_width, height, plot.caption);
}

std::string plots_svg(const std::vector<Plot>& plots) {
  constexpr double margin = 12;
  std::string groups;
  double top = margin;
  for (const Plot& plot : plots) {
    Svg svg;
    const double height = draw_plot(svg, plot);
    if (height == 0) continue;
    svg.label({0, height + margin}, plot.caption, "faint small");
    groups += text_of("<g transform=\"translate({} {:.0f})\">{}</g>\n", margin, top, svg.shapes());
    top += height + 3 * margin;
  }
  return text_of(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}">)"
      "\n<style>{2}</style>\n"
      R"(<rect width="100%" height="100%" fill="white"/>)"
      "\n{3}</svg>\n",
      plot_width + 2 * margin, top, picture_style, groups);
}

}  // namespace warpcast::report
