#include <map>

#include "sim/report/html/page.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "validate/report/validation.hpp"

namespace warpcast::report {
namespace {

constexpr double band = 0.15;

std::vector<Tile> summary_tiles(const ValidationSummary& summary) {
  const Tally& close = summary.within_15_percent;
  std::vector<Tile> tiles = {
      {"Mean time error", text_of("{:.1f}%", summary.mean_error_percent), "over " + counted(summary.compared, "case")},
      {"Bias", format_change(summary.bias_percent), "the mean of the signed errors"},
      {"Within 15%", text_of("{} of {}", close.good, close.all), text_of("{:.0f}% of the cases", close.percent())}};
  if (summary.rank_correlation)
    tiles.push_back(
        {"Rank correlation", text_of("{:.3f}", *summary.rank_correlation), "1 if every case is in its right place"});
  return tiles;
}

std::string scatter(const Validation& validation) {
  std::map<std::string, Series> by_limiter;
  for (const CaseValidation& row : validation.cases) {
    if (!row.ok()) continue;
    Series& series = by_limiter.try_emplace(row.limiter, Series{row.limiter, {}, false}).first->second;
    series.points.push_back({row.measured_us, row.predicted_us,
                             text_of("{}: predicted {}, measured {} ({})", row.name, format_time(row.predicted_us),
                                     format_time(row.measured_us), format_change(row.error_percent))});
  }
  Plot plot{{"measured time, µs", true},
            {"predicted time, µs", true},
            {},
            "One mark a case, by its limiter. The dashed lines are 15% either side of exact.",
            band};
  for (auto& entry : by_limiter) plot.series.push_back(std::move(entry.second));
  return plot_html(plot);
}

std::string counters_html(const Validation& validation) {
  std::string cases;
  for (const CaseValidation& row : validation.cases)
    if (!row.counters.empty()) cases += folded(row.name, table_html(case_counters_table(row)));
  return cases.empty() ? "" : table_html(validation_counters_table(validation)) + folded("Case by case", cases);
}

}  // namespace

std::string validation_page(const Validation& validation) {
  Page page("validate", validation_title(validation), "");
  if (validation.summary.compared > 0) page.add(tiles_html(summary_tiles(validation.summary)));
  const std::string plot =
      page.section("Predicted against measured", validation.summary.compared > 0 ? scatter(validation) : "");
  page.add(side_by_side(plot + page.section("Summary", table_html(validation_summary_table(validation)))));
  page.add_section("Cases", table_html(validation_cases_table(validation)));
  page.add_section("Counters", counters_html(validation));
  page.add_section("Notes", bullets(validation.notes));
  return page.finish();
}

}  // namespace warpcast::report
