#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "sim/report/figures.hpp"
#include "sim/report/html/page.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/sweep_output.hpp"
#include "sim/report/text.hpp"
#include "sim/sweep/values.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

using sweeps::axis_number;

constexpr std::size_t most_curves = 8, longest_title = 30;
constexpr std::uint64_t most_rows = 10000;
constexpr double logarithmic_span = 16;

using Rows = std::vector<const SweepRow*>;

// An axis that varies, or the choice of case.
struct Dimension {
  std::string name;
  std::optional<std::size_t> axis;
  std::vector<std::string> values;  // in the order swept
  std::map<std::string, std::size_t> numbers;

  [[nodiscard]] const std::string& value_of(const SweepRow& row) const { return axis ? row.values[*axis] : row.name; }
  [[nodiscard]] std::size_t number_of(const SweepRow& row) const { return numbers.at(value_of(row)); }
};

std::vector<Dimension> dimensions_of(const Sweep& sweep, Rows rows) {
  std::ranges::sort(rows, {}, [](const SweepRow* row) { return std::pair(row->point, row->case_index); });
  std::vector<Dimension> dimensions;
  for (std::size_t axis = 0; axis < sweep.axes.size(); ++axis) dimensions.push_back({sweep.axes[axis], axis});
  if (std::ranges::any_of(rows, [](const SweepRow* row) { return row->case_index != 0; }))
    dimensions.push_back({"case"});
  for (Dimension& dimension : dimensions)
    for (const SweepRow* row : rows)
      if (dimension.numbers.emplace(dimension.value_of(*row), dimension.values.size()).second)
        dimension.values.push_back(dimension.value_of(*row));
  std::erase_if(dimensions, [](const Dimension& dimension) { return dimension.values.size() < 2; });
  return dimensions;
}

std::string point_text(const Sweep& sweep, const SweepRow& row) {
  std::vector<std::string> parts;
  for (std::size_t axis = 0; axis < sweep.axes.size(); ++axis)
    parts.push_back(sweep.axes[axis] + "=" + row.values[axis]);
  return parts.empty() ? row.name : joined(parts);
}

// Many plain numbers lie on a scale; anything else keeps its own spelling, evenly spaced.
Axis axis_of(const Dimension& dimension) {
  const auto is_plain = [](const std::string& value) {
    return axis_number(value) && value.back() >= '0' && value.back() <= '9';
  };
  if (dimension.values.size() <= 10 || !std::ranges::all_of(dimension.values, is_plain))
    return {dimension.name, false, dimension.values};
  const double first = *axis_number(dimension.values.front()), last = *axis_number(dimension.values.back());
  const double middle = *axis_number(dimension.values[dimension.values.size() / 2]);
  return {dimension.name, std::min(first, last) > 0 && middle < (first + last) / 4};
}

// The other dimension with the fewest values, if each can have its own curve.
const Dimension* split_for(const Dimension& across, const std::vector<Dimension>& dimensions) {
  const Dimension* split = nullptr;
  for (const Dimension& other : dimensions)
    if (&other != &across && other.values.size() <= (split != nullptr ? split->values.size() - 1 : most_curves))
      split = &other;
  return split;
}

// What a plot shows of each row.
struct Quantity {
  std::string name;

  [[nodiscard]] bool is_time() const { return name == "time_us"; }
  [[nodiscard]] std::optional<double> of(const SweepRow& row) const {
    const std::map<std::string, double> all = figures_of(row);
    const auto found = all.find(name);
    return found == all.end() ? std::nullopt : std::optional(found->second);
  }

  static std::map<std::string, double> figures_of(const SweepRow& row) {
    std::map<std::string, double> figures = row.counters;
    figures.insert({{"time_us", row.time_us},
                    {"cycles", static_cast<double>(row.cycles)},
                    {"warp_instructions", static_cast<double>(row.warp_instructions)},
                    {"registers", row.registers},
                    {"warps_per_sm", row.warps_per_sm}});
    return figures;
  }
};

std::vector<Quantity> quantities_of(const Rows& rows, const std::vector<std::string>& patterns) {
  if (patterns.empty() || rows.empty()) return {{"time_us"}};
  std::set<std::string> names;
  for (const SweepRow* row : rows)
    for (const auto& figure : Quantity::figures_of(*row)) names.insert(figure.first);
  std::vector<Quantity> quantities;
  for (const std::string& pattern : patterns) {
    const std::size_t before = quantities.size();
    for (const std::string& name : names)
      if (matches_pattern(pattern, name)) quantities.push_back({name});
    if (quantities.size() == before)
      throw InputError({"--plot"}, text_of("no counter or column matches '{}'", pattern),
                       suggest_name(pattern, std::vector(names.begin(), names.end())));
  }
  return quantities;
}

bool spans_widely(const std::vector<Series>& curves) {
  double least = INFINITY, most = 0;
  for (const Series& series : curves) {
    for (const PlotPoint& point : series.points) {
      least = std::min(least, point.y);
      most = std::max(most, point.y);
    }
  }
  return least > 0 && most > logarithmic_span * least;
}

// `rows` are fastest first, so the first at each place is the best over the remaining dimensions.
Plot curves(const Sweep& sweep, const Rows& rows, const Quantity& quantity, const Dimension& across,
            const std::vector<Dimension>& dimensions) {
  const Dimension* split = split_for(across, dimensions);
  Plot plot{axis_of(across), {quantity.is_time() ? "time, µs" : shortened(quantity.name, longest_title)}};
  std::vector<std::map<double, const SweepRow*>> best(split != nullptr ? split->values.size() : 1);
  for (const SweepRow* row : rows) {
    const double x =
        plot.x.categories.empty() ? *axis_number(across.value_of(*row)) : static_cast<double>(across.number_of(*row));
    best[split != nullptr ? split->number_of(*row) : 0].emplace(x, row);
  }
  Series measured{"measured", {}, false};
  for (const auto& curve : best) {
    Series series{split != nullptr ? split->name + "=" + split->values[plot.series.size()] : "predicted"};
    for (const auto& [x, row] : curve) {
      const std::string point = point_text(sweep, *row);
      if (const std::optional<double> y = quantity.of(*row))
        series.points.push_back({x, *y,
                                 text_of("{}: {}, limited by {}", point,
                                         quantity.is_time() ? format_time(*y) : format_number(*y), row->limiter)});
      if (row->measured_us && quantity.is_time())
        measured.points.push_back({x, *row->measured_us, point + ": measured " + format_time(*row->measured_us)});
    }
    plot.series.push_back(std::move(series));
  }
  plot.y.logarithmic = spans_widely(plot.series);
  if (!measured.points.empty()) plot.series.push_back(std::move(measured));
  const bool hides = dimensions.size() > (split != nullptr ? 2U : 1U);
  plot.caption = text_of("{} against {}{}", quantity.is_time() ? "Time" : quantity.name, across.name,
                         hides ? ", each point the fastest over the other axes." : ".");
  return plot;
}

// Those without faults, unless there is none.
Rows drawn_rows(const Sweep& sweep) {
  Rows rows;
  for (const SweepRow& row : sweep.rows)
    if (row.ok() && row.is_sound() == sweep.rows.front().is_sound()) rows.push_back(&row);
  return rows;
}

std::vector<Plot> plots_of(const Sweep& sweep, const std::vector<std::string>& plotted) {
  const Rows rows = drawn_rows(sweep);
  const std::vector<Dimension> dimensions = dimensions_of(sweep, rows);
  std::vector<Plot> plots;
  for (const Quantity& quantity : quantities_of(rows, plotted))
    for (const Dimension& across : dimensions) plots.push_back(curves(sweep, rows, quantity, across, dimensions));
  return plots;
}

std::vector<Tile> sweep_tiles(const Sweep& sweep, const Rows& rows) {
  const SweepRow &fastest = *rows.front(), &slowest = *rows.back();
  return {{"Fastest", format_time(fastest.time_us), point_text(sweep, fastest)},
          {"Limited by", fastest.limiter, "at the fastest point"},
          {"Slowest", format_time(slowest.time_us), point_text(sweep, slowest)},
          {"Slowest over fastest", text_of("{:.2f}×", ratio(slowest.time_us, fastest.time_us).value_or(1)),
           "over " + counted(rows.size(), "row")}};
}

}  // namespace

std::string sweep_picture(const Sweep& sweep, const std::vector<std::string>& plotted) {
  const std::vector<Plot> plots = plots_of(sweep, plotted);
  if (plots.empty())
    throw InputError({}, "there is no curve to draw", "sweep an axis on which at least two points succeed");
  return plots_svg(plots);
}

std::string sweep_page(const Sweep& sweep, const std::vector<std::string>& plotted) {
  Page page("sweep", sweep_title(sweep), sweep.standing);
  if (const Rows rows = drawn_rows(sweep); !rows.empty() && rows.front()->is_sound())
    page.add(tiles_html(sweep_tiles(sweep, rows)));
  std::string plots;
  for (const Plot& plot : plots_of(sweep, plotted)) plots += plot_html(plot);
  page.add_section("Curves", side_by_side(plots));
  const std::string cut =
      sweep.rows.size() > most_rows ? text_of("The first {} rows; --csv has all.", format_count(most_rows)) : "";
  page.add_section("Ranking", paragraph(cut, "faint") + table_html(sweep_table(sweep, most_rows)));
  page.add_section("Notes", bullets(sweep_notes(sweep)));
  return page.finish();
}

}  // namespace warpcast::report
