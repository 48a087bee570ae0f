#include "sim/report/figures.hpp"
#include "sim/report/prediction_tables.hpp"
#include "sim/report/prediction_text.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"

namespace warpcast::report {
namespace {

using Kind = Column::Kind;

std::string both(const std::string& before, const std::string& after) {
  return before == after ? before : before + " → " + after;
}

Style verdict_style(std::string_view verdict) {
  return verdict == "faster" ? Style::good : verdict == "slower" || verdict == "failed" ? Style::bad : Style::plain;
}

std::vector<Column> change_columns(std::vector<Column> columns) {
  columns.insert(columns.end(), {{"Before", Kind::number}, {"After", Kind::number}, {"Change", Kind::number}});
  return columns;
}

std::vector<Cell> change_cells(std::vector<Cell> cells, const Change& change) {
  cells.insert(cells.end(), {number_cell(change.before), number_cell(change.after), change_cell(change.percent())});
  return cells;
}

Table site_table(const CaseChange& change) {
  Table table{change_columns({{"Source"}, {"Access"}, {"Unit"}})};
  table.columns.push_back({"L1 hits", Kind::number});
  for (const SiteChange& site : change.sites) {
    const SiteCost& before = site.before != nullptr ? *site.before : *site.after;
    const SiteCost& after = site.after != nullptr ? *site.after : *site.before;
    table.rows.push_back(change_cells(
        {both(place_of(before.site), place_of(after.site)), access_name(after), text_of("{}s", site.unit)}, site.work));
    table.rows.back().emplace_back(both(format_share(before.l1_hit_rate), format_share(after.l1_hit_rate)));
    if (site.before == nullptr || site.after == nullptr)
      table.rows.back()[5] = site.before == nullptr ? "added" : "removed";
  }
  return table;
}

std::string changed_findings_text(const std::vector<const Finding*>& findings, const std::string& lead) {
  std::string text;
  for (const Finding* finding : findings) text += wrapped(lead, finding->kind + " " + finding_place(*finding));
  return text;
}

std::string details_text(const CaseChange& change) {
  std::string text = heading(with_readable_names(change.name));
  for (const CaseReport* side : {change.before, change.after})
    if (side->failure) text += wrapped(side == change.before ? "  before: " : "  after: ", side->failure->message);
  if (!change.speedup) return text;
  const Prediction &before = change.before->prediction, &after = change.after->prediction;
  text += wrapped("  GPU      ", both(change.before->gpu.name, change.after->gpu.name));
  if (!change.before->measured && !change.after->measured)
    text += wrapped("  Limiter  ", both(std::string(name_of(before.limiter)), std::string(name_of(after.limiter))));
  text += changed_findings_text(change.findings_gone, "  Gone     ") +
          changed_findings_text(change.findings_new, "  New      ");
  if (!change.sites.empty()) text += "\n" + table_text(site_table(change), 2);
  Table counters{change_columns({{"Counters that differ"}})};
  for (const FigureChange& counter : change.counters)
    counters.rows.push_back(change_cells({counter.name}, counter.change));
  return counters.rows.empty() ? text : text + "\n" + table_text(counters, 2);
}

}  // namespace

std::string comparison_text(const std::vector<CaseChange>& changes) {
  Table table{change_columns({{"Case"}})};
  table.columns.insert(table.columns.end(), {{"Speedup", Kind::number}, {"Verdict"}});
  std::string details;
  for (const CaseChange& change : changes) {
    table.rows.push_back({with_readable_names(change.name), time_cell(change.time_us.before),
                          time_cell(change.time_us.after), change_cell(change.time_us.percent()),
                          change.speedup ? text_of("{:.2f}×", *change.speedup) : "-",
                          styled(verdict_style(change.verdict), change.verdict)});
    if (change.before != nullptr && change.after != nullptr) details += details_text(change);
  }
  return table_text(table) + details;
}

}  // namespace warpcast::report
