#include "sim/report/comparison_tables.hpp"

#include "sim/report/figures.hpp"
#include "sim/report/prediction_tables.hpp"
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

}  // namespace

Table changed_sites_table(const CaseChange& change) {
  Table table{change_columns({{"Source"}, {"Access"}, {"Unit"}})};
  table.columns.push_back({"L1 hits", Kind::number});
  for (const SiteChange& site : change.sites) {
    const SiteCost& before = site.before != nullptr ? *site.before : *site.after;
    const SiteCost& after = site.after != nullptr ? *site.after : *site.before;
    const std::string moved = before.site.space == after.site.space ? "" : text_of("{} → ", name_of(before.site.space));
    const std::string unit = text_of("{}s", site.unit);
    table.rows.push_back(change_cells({both(place_of(before.site), place_of(after.site)), moved + access_name(after),
                                       site.work.same_unit ? unit : text_of("{} → {}s", unit, work_of(after).unit)},
                                      site.work));
    table.rows.back().emplace_back(both(format_share(before.l1_hit_rate), format_share(after.l1_hit_rate)));
    if (site.before == nullptr || site.after == nullptr)
      table.rows.back()[5] = site.before == nullptr ? "added" : "removed";
  }
  return table;
}

Table changed_counters_table(const CaseChange& change) {
  Table table{change_columns({{"Counters that differ"}})};
  for (const FigureChange& counter : change.counters)
    table.rows.push_back(change_cells({counter.name}, counter.change));
  return table;
}

std::vector<std::pair<std::string, std::string>> changed_facts(const CaseChange& change) {
  std::vector<std::pair<std::string, std::string>> facts = {
      {"GPU", both(change.before->gpu.name, change.after->gpu.name)}};
  if (!change.before->measured && !change.after->measured)
    facts.emplace_back("Limiter", both(std::string(name_of(change.before->prediction.limiter)),
                                       std::string(name_of(change.after->prediction.limiter))));
  if (!change.explanation.empty()) facts.emplace_back("Why", change.explanation);
  for (const Finding* gone : change.findings_gone) facts.emplace_back("Gone", gone->kind + " " + finding_place(*gone));
  for (const Finding* added : change.findings_new) facts.emplace_back("New", added->kind + " " + finding_place(*added));
  return facts;
}

Table changed_cases_table(const std::vector<CaseChange>& changes) {
  Table table{change_columns({{"Case"}})};
  table.columns.insert(table.columns.end(), {{"Speedup", Kind::number}, {"Verdict"}});
  for (const CaseChange& change : changes) {
    table.rows.push_back({with_readable_names(change.name), time_cell(change.time_us.before),
                          time_cell(change.time_us.after), change_cell(change.time_us.percent()),
                          Cell(change.speedup ? text_of("{:.2f}×", *change.speedup) : "-", change.speedup),
                          styled(verdict_style(change.verdict), change.verdict)});
  }
  return table;
}

}  // namespace warpcast::report
