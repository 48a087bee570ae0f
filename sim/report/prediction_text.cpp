#include "sim/report/prediction_text.hpp"

#include <algorithm>

#include "sim/report/prediction_tables.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"

namespace warpcast::report {
namespace {

constexpr std::size_t first_lines = 3, first_launches = 8;

std::string tensor_text(const Prediction& prediction) {
  constexpr double least_share = 0.25;
  if (share_of(prediction, Limiter::tensor) < least_share) return "";
  const double rate = prediction.roofline.flops / prediction.time_us * 1e6, peak = prediction.roofline.peak_flops_per_s;
  return wrapped("  Arithmetic ", text_of("{} TFLOP/s, {} of the peak of {}", format_number(rate / 1e12),
                                          format_share(ratio(rate, peak)), format_number(peak / 1e12)));
}

std::string warps_text(const Prediction& prediction) {
  const std::vector<StallShare> stalls = top_stalls(prediction.stalls);
  if (stalls.empty()) return "";
  const std::string_view meaning = stall_infos[static_cast<std::size_t>(stalls.front().reason)].meaning;
  std::string text = text_of("{} ({})", stalls_text(std::span(stalls).first(1)), meaning);
  if (stalls.size() > 1) text += ", " + stalls_text(std::span(stalls).subspan(1));
  const auto pipe = busiest_pipe(prediction);
  return wrapped("  Stalls     ", text) +
         (pipe ? wrapped("  Pipes      ", text_of("{} is the busiest, for {} of the time", name_of(pipe->first),
                                                  format_share(pipe->second)))
               : "");
}

std::string headline(const Report& report, const CaseReport& one) {
  const Prediction& prediction = one.prediction;
  return text_of("{} on {}: {}, limited by {}\n", styled(Style::bold, one_line(with_readable_names(prediction.name))),
                 one_line(one.gpu.name), styled(Style::bold, format_time(prediction.time_us)),
                 styled(Style::warning, label_of(prediction.limiter))) +
         wrapped("  GPU        ", one.gpu.sentence()) + wrapped("  Launch     ", launch_text(prediction, report.warm)) +
         wrapped("  Work       ", counted(prediction.warp_instructions, "warp instruction") + " in " +
                                      counted(prediction.cycles, "cycle")) +
         wrapped("  Occupancy  ", occupancy_text(prediction.occupancy)) +
         wrapped("  Traffic    ", traffic_text(prediction)) + warps_text(prediction) + tensor_text(prediction);
}

std::string more(std::size_t left_out, std::string_view noun, std::string_view view) {
  return left_out == 0 ? ""
                       : styled(Style::faint, text_of("  and {}: --view {}", counted(left_out, noun), view)) + "\n";
}

std::string lines_text(const Prediction& prediction, bool all) {
  std::vector<LineCost> lines = costliest_lines(prediction);
  if (lines.empty()) return "";
  std::size_t shown = all ? lines.size() : std::min(lines.size(), first_lines);
  // A warp waits where it uses a value, so the line of the costliest access may itself take little time.
  const std::vector<const SiteCost*> sites = costliest_sites(prediction);
  const auto rest = lines.begin() + static_cast<std::ptrdiff_t>(shown);
  if (const auto busiest =
          std::ranges::find(rest, lines.end(), sites.empty() ? "" : sites[0]->site.source(), &LineCost::source);
      busiest != lines.end()) {
    std::rotate(rest, busiest, busiest + 1);
    ++shown;
  }
  return heading("Costliest lines") + table_text(lines_table(std::span(lines).first(shown)), 2) +
         more(lines.size() - shown, "more line", "lines");
}

std::string launches_text(const Prediction& prediction, bool all) {
  const std::span launches = prediction.launches;
  if (launches.empty()) return "";
  const std::size_t shown = all ? launches.size() : std::min(launches.size(), first_launches);
  return heading("Launches") + table_text(launches_table(launches.first(shown)), 2) +
         more(launches.size() - shown, "more step", "launches");
}

std::string findings_text(const Prediction& prediction) {
  std::string text = prediction.findings.empty() ? "" : heading("Findings");
  for (const Finding& finding : prediction.findings) {
    const std::string place = finding_place(finding), gain = gain_text(finding);
    text +=
        wrapped("  ", styled(Style::bad, finding.kind) + (place.empty() ? "" : " at " + styled(Style::accent, place)) +
                          (gain.empty() ? "" : ": " + gain));
    text += wrapped("    ", finding.message);
    if (!finding.advice.empty()) text += wrapped("    Try: ", finding.advice);
  }
  return text;
}

std::string caches_text(const CaseReport& one) {
  const std::string title = heading("L1 and texture cache misses");
  if (!one.caches) return title + "  Nothing went through these caches.\n";
  return title + table_text(misses_table(*one.caches), 2) +
         (one.caches->evictions.empty() ? "" : "\n" + table_text(evictions_table(*one.caches), 2)) +
         wrapped("  ", styled(Style::faint, misses_note(*one.caches)));
}

std::string expectations_text(const CaseReport& one) {
  std::string text = one.expectations.empty() ? "" : heading("Expectations");
  for (const ExpectationResult& result : one.expectations)
    text +=
        wrapped(result.holds ? styled(Style::good, "  holds  ") : styled(Style::bad, "  FAILS  "), result.sentence());
  return text;
}

std::string notes_text(const Prediction& prediction) {
  std::string text = prediction.notes.empty() ? "" : heading("Notes");
  for (const std::string& note : prediction.notes) text += wrapped("  - ", note);
  return text;
}

}  // namespace

std::string case_text(const Report& report, const CaseReport& one, const Views& views) {
  const Prediction& prediction = one.prediction;
  std::string text = headline(report, one) + "\n" + table_text(resources_table(prediction), 2);
  if (!prediction.kernels.empty()) text += heading("Kernels") + table_text(kernels_table(prediction), 2);
  text += lines_text(prediction, views.lines) + findings_text(prediction) + launches_text(prediction, views.launches);
  if (views.caches) text += caches_text(one);
  if (views.sites) text += heading("Sites") + table_text(sites_table(prediction), 2);
  if (views.counters) text += heading("Counters") + table_text(counters_table(prediction), 2);
  return text + expectations_text(one) + notes_text(prediction);
}

std::string summary_text(const Report& report) {
  return table_text(cases_table(report)) + wrapped("", styled(Style::faint, standing_text(report.gpus)));
}

}  // namespace warpcast::report
