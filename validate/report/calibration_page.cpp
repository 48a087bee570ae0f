#include <span>

#include "models/catalog.hpp"
#include "sim/report/html/page.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "validate/report/calibration.hpp"

namespace warpcast::report {
namespace {

PlotPoint probe_point(const ProbeResult& one, double x, double y) {
  return {x, y,
          text_of("{}: measured {}, simulated {} ({})", one.probe.name, format_number(one.measured.value_or(0)),
                  format_number(one.simulated.value_or(0)), format_change(one.error_percent()))};
}

std::string all_probes_plot(const Calibration& calibration) {
  Series probes{"", {}, false};
  for (const ProbeResult& one : calibration.probes)
    if (one.error_percent()) probes.points.push_back(probe_point(one, *one.measured, *one.simulated));
  return plot_html({{"measured cycles", true},
                    {"simulated cycles", true},
                    {probes},
                    "One mark a probe. The dashed lines are 15% either side of exact.",
                    0.15});
}

std::string curve_plot(std::span<const ProbeResult> curve) {
  const calibration::Probe& first = curve.front().probe;
  Series measured{"measured", {}, false}, simulated{"simulated", {}, true, false};
  for (const ProbeResult& one : curve) {
    if (one.measured) measured.points.push_back(probe_point(one, one.probe.x, *one.measured));
    if (one.simulated) simulated.points.push_back(probe_point(one, one.probe.x, *one.simulated));
  }
  const bool wide = first.x > 0 && curve.back().probe.x > 16 * first.x;
  const std::string plot = plot_html({{first.axis, wide},
                                      {"cycles for each " + first.unit},
                                      {measured, simulated},
                                      text_of("{}: cycles against {}.", first.curve(), first.axis)});
  return plot.empty() ? "" : element("div", element("h3", escaped(first.curve())) + plot);
}

std::string curves_html(const std::vector<ProbeResult>& probes) {
  std::string plots;
  for (std::size_t first = 0, end = 0; first < probes.size(); first = end) {
    while (end < probes.size() && probes[end].probe.curve() == probes[first].probe.curve()) ++end;
    if (!probes[first].probe.axis.empty()) plots += curve_plot(std::span(probes).subspan(first, end - first));
  }
  return side_by_side(plots);
}

}  // namespace

std::string calibration_page(const Calibration& calibration) {
  Page page("calibrate", calibration_title(calibration), "");
  page.add(tiles_html({{"Values found", std::to_string(calibration.found_keys().size()),
                        text_of("of {}; the others are inherited", model_keys().size())},
                       {"Mean error on the probes", text_of("{:.1f}%", mean_probe_error_percent(calibration)),
                        "over " + counted(calibration.probes.size(), "probe") + ", some of them fitted to"},
                       {"Contradictions", std::to_string(calibration.contradictions.size()),
                        "of the rules of " + calibration.base.name}}));
  page.add_section("Warnings", bullets(calibration.warnings));
  page.add_section("Contradictions", bullets(calibration.contradictions));
  page.add_section("Values", table_html(calibrated_values_table(calibration)));
  page.add_section("Simulated against measured", all_probes_plot(calibration));
  page.add_section("Curves", curves_html(calibration.probes));
  page.add_section("Probes", folded("Every probe", table_html(probes_table(calibration, 0))));
  return page.finish();
}

}  // namespace warpcast::report
