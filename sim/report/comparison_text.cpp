#include "sim/report/comparison_tables.hpp"
#include "sim/report/prediction_text.hpp"
#include "sim/report/text.hpp"
#include "traces/support/symbols.hpp"

namespace warpcast::report {
namespace {

std::string details_text(const CaseChange& change) {
  std::string text = heading(with_readable_names(change.name));
  for (const CaseReport* side : {change.before, change.after})
    if (side->failure) text += wrapped(side == change.before ? "  before: " : "  after: ", side->failure->message);
  if (!change.speedup) return text;
  for (const auto& [label, value] : changed_facts(change)) text += wrapped(padded("  " + label, 11), value);
  if (!change.sites.empty()) text += "\n" + table_text(changed_sites_table(change), 2);
  const Table counters = changed_counters_table(change);
  return counters.rows.empty() ? text : text + "\n" + table_text(counters, 2);
}

}  // namespace

std::string comparison_text(const std::vector<CaseChange>& changes) {
  std::string text = table_text(changed_cases_table(changes));
  for (const CaseChange& change : changes)
    if (change.before != nullptr && change.after != nullptr) text += details_text(change);
  return text;
}

}  // namespace warpcast::report
