#include "sim/render.hpp"

#include "sim/report/html/pages.hpp"
#include "sim/report/models.hpp"
#include "sim/report/prediction_json.hpp"
#include "sim/report/prediction_text.hpp"
#include "sim/report/sweep_output.hpp"
#include "sim/report/text.hpp"
#include "sim/report/warp_output.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

std::string whole_text(const Report& whole, const TextOptions& options) {
  std::vector<std::string> parts;
  for (const CaseReport& one : whole.cases)
    if (!options.brief && !one.failure) parts.push_back(report::case_text(whole, one, options.views));
  if (parts.empty() || whole.cases.size() > 1) parts.push_back(report::summary_text(whole));
  return joined(parts, "\n");
}

std::string list_text(const ModelList& list) {
  if (!list.values) return report::models_text(list.gpus);
  std::vector<std::string> parts;
  for (const GpuModel& gpu : list.gpus) parts.push_back(report::model_text(gpu, label_of(gpu, list.overrides)));
  return joined(parts, "\n");
}

}  // namespace

std::string to_text(const Report& report, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour, [&] { return whole_text(report, options); });
}

std::string to_text(const Report& report, const CaseReport& one, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour,
                          [&] { return report::case_text(report, one, options.views); });
}

std::string to_text(const WarpReport& report, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour, [&] { return report::warp_text(report); });
}

std::string to_text(const Comparison& comparison, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour, [&] { return report::comparison_text(comparison.cases); });
}

std::string to_text(const Sweep& sweep, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour,
                          [&] { return report::sweep_text(sweep, options.most_rows); });
}

std::string to_text(const ModelList& list, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour, [&] { return list_text(list); });
}

std::string to_json(const Report& report) { return report::report_json(report); }
std::string to_json(const WarpReport& report) { return report::warp_json(report); }
std::string to_json(const Comparison& comparison) { return report::comparison_json(comparison.cases); }
std::string to_json(const Sweep& sweep) { return report::sweep_json(sweep); }
std::string to_json(const ModelList& list) { return report::models_json(list.gpus, list.overrides, list.values); }

std::string to_html(const Report& report) { return report::prediction_page(report); }
std::string to_html(const WarpReport& report) { return report::explanation_page(report); }
std::string to_html(const Comparison& comparison) { return report::comparison_page(comparison); }
std::string to_html(const Sweep& sweep, const std::vector<std::string>& plotted) {
  return report::sweep_page(sweep, plotted);
}
std::string to_svg(const Sweep& sweep, const std::vector<std::string>& plotted) {
  return report::sweep_picture(sweep, plotted);
}

std::string to_csv(const Sweep& sweep) { return report::sweep_csv(sweep); }

std::vector<SweepPart> sweeps_from_json(const std::string& text, const std::string& origin) {
  std::vector<SweepPart> parts;
  for (Sweep& sweep : report::parse_sweeps(text, origin)) parts.push_back({origin, std::move(sweep)});
  return parts;
}

}  // namespace warpcast
