#include "sim/report/comparison_tables.hpp"
#include "sim/report/html/page.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"

namespace warpcast::report {
namespace {

std::string change_html(const CaseChange& change) {
  std::string html;
  for (const CaseReport* side : {change.before, change.after})
    if (side->failure)
      html += paragraph((side == change.before ? "Before: " : "After: ") + side->failure->message, "bad");
  if (!change.speedup) return html;
  html += tiles_html(
      {{"Before", format_time(change.before->prediction.time_us), change.before->measured ? "measured" : "predicted"},
       {"After", format_time(change.after->prediction.time_us), change.after->measured ? "measured" : "predicted"},
       {"Speedup", text_of("{:.2f}×", *change.speedup), std::string(change.verdict)}});
  for (const auto& [label, value] : changed_facts(change))
    html += element("p", element("b", escaped(label)) + " " + escaped(value));
  html += table_html(changed_sites_table(change));
  if (change.counters.empty()) return html;
  return html + folded("Counters", table_html(changed_counters_table(change)), change.sites.empty());
}

}  // namespace

std::string comparison_page(const Comparison& comparison) {
  const std::string &before = comparison.before->input, &after = comparison.after->input;
  Page page("compare", "Before and after", before == after ? before : before + " → " + after);
  if (comparison.cases.size() != 1 || !comparison.cases[0].speedup)
    page.add_section("Cases", table_html(changed_cases_table(comparison.cases)));
  for (const CaseChange& change : comparison.cases)
    if (change.before != nullptr && change.after != nullptr)
      page.add_section(with_readable_names(change.name), change_html(change));
  return page.finish();
}

}  // namespace warpcast::report
