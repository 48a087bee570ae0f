#include <algorithm>
#include <set>

#include "sim/report/text.hpp"
#include "sim/report/warp_drawing.hpp"
#include "sim/report/warp_output.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

constexpr std::size_t least_panel_width = 34, panel_gap = 2;

using Lines = std::vector<std::string>;

struct LaneRow {
  std::string label;
  Lines cells;  // one a lane
};

template <class Show>
LaneRow lane_row(std::string label, const Explanation& explanation, Show show) {
  LaneRow row{std::move(label)};
  for (unsigned lane = 0; lane < warp_size; ++lane)
    row.cells.push_back(explanation.lanes[lane].active ? show(lane) : "-");
  return row;
}

std::vector<LaneRow> lane_rows(const SiteExplanation& site) {
  const Explanation& first = site.panels.front().explanation;
  std::vector<LaneRow> rows = {lane_row(first.kind == Explanation::Kind::texels ? "texel" : "byte offset", first,
                                        [&](unsigned lane) { return lane_target(first, lane); })};
  for (const Panel& panel : site.panels) {
    const Explanation& one = panel.explanation;
    const std::string owner = site.panels.size() > 1 ? panel.gpus.front() + " " : "";
    if (one.kind == Explanation::Kind::banks)
      rows.push_back(
          lane_row(owner + "bank", one, [&](unsigned lane) { return std::to_string(one.lanes[lane].bank); }));
    rows.push_back(lane_row(owner + (one.passes.empty() ? unit_name(one) : "pass"), one,
                            [&](unsigned lane) { return std::to_string(one.lanes[lane].part); }));
  }
  return rows;
}

// As many lanes to a line as fit: 16, 8 or 4.
std::string lanes_strip(const SiteExplanation& site) {
  if (site.panels.front().explanation.kind == Explanation::Kind::box) return "";
  const std::vector<LaneRow> rows = lane_rows(site);
  std::size_t label_width = 0, cell_width = 3;
  for (const LaneRow& row : rows) {
    label_width = std::max(label_width, display_width(row.label) + 1);
    for (const std::string& cell : row.cells) cell_width = std::max(cell_width, cell.size() + 1);
  }
  unsigned across = warp_size / 2;
  while (across > 4 && label_width + across * cell_width > page_width()) across /= 2;
  std::string text;
  for (unsigned first = 0; first < warp_size; first += across) {
    if ((site.access.access.active >> first & ((1U << across) - 1)) == 0) continue;
    std::string numbers = padded("lane", label_width);
    for (unsigned lane = first; lane < first + across; ++lane) numbers += text_of("{:>{}}", lane, cell_width);
    text += "  " + styled(Style::faint, numbers) + "\n";
    for (const LaneRow& row : rows) {
      text += "  " + padded(one_line(row.label), label_width);
      for (unsigned lane = first; lane < first + across; ++lane) text += text_of("{:>{}}", row.cells[lane], cell_width);
      text += '\n';
    }
  }
  return text;
}

std::size_t widest(const Lines& lines) {
  std::size_t width = 0;
  for (const std::string& line : lines) width = std::max(width, display_width(line));
  return width;
}

Drawing fitting_drawing(const Explanation& explanation, bool narrow) {
  const Drawing drawing = draw_access(explanation, narrow);
  return widest(drawing.lines) + 2 > page_width() ? draw_access(explanation, true) : drawing;
}

// Its parts, so that those of panels side by side can start level.
std::vector<Lines> panel_parts(const Panel& panel, const Drawing& drawing, bool narrow) {
  const Explanation& one = panel.explanation;
  const std::size_t width = narrow ? std::max(least_panel_width, widest(drawing.lines)) : page_width() - 2;
  std::string title;
  for (const std::string& line : lines_of(wrapped("", joined(panel.gpus) + ": " + cost_text(one), width)))
    title += styled(Style::bold, line) + "\n";
  std::string words = wrapped(narrow ? "" : "Rule:   ", one.rule, width);
  if (!one.path.empty()) words += wrapped(narrow ? "" : "Path:   ", one.path, width);
  words += wrapped(narrow ? "" : "Here:   ", one.verdict, width);
  return {lines_of(title), lines_of(words + "\n"), drawing.lines};
}

// Adds the panel at the right of the sheet, unless there is no room.
bool add_beside(std::vector<Lines>& sheet, const std::vector<Lines>& panel) {
  std::size_t left = 0, own = 0;
  for (const Lines& part : sheet) left = std::max(left, widest(part) + panel_gap);
  for (const Lines& part : panel) own = std::max(own, widest(part));
  if (left > 0 && left + own >= page_width()) return false;
  sheet.resize(panel.size());
  for (std::size_t part = 0; part < panel.size(); ++part) {
    sheet[part].resize(std::max(sheet[part].size(), panel[part].size()));
    for (std::size_t i = 0; i < panel[part].size(); ++i)
      if (!panel[part][i].empty()) sheet[part][i] = padded(sheet[part][i], left) + panel[part][i];
  }
  return true;
}

std::string panels_text(const SiteExplanation& site) {
  std::vector<std::vector<Lines>> sheets(1);
  const bool narrow = site.panels.size() > 1;
  std::set<std::string> keys;
  for (const Panel& panel : site.panels) {
    const Drawing drawing = fitting_drawing(panel.explanation, narrow);
    if (!drawing.key.empty()) keys.insert(drawing.key);
    const std::vector<Lines> parts = panel_parts(panel, drawing, narrow);
    if (!add_beside(sheets.back(), parts)) sheets.push_back(parts);
  }
  std::string text;
  for (const std::vector<Lines>& sheet : sheets) {
    text += '\n';
    for (const Lines& part : sheet)
      for (const std::string& line : part) text += line.empty() ? "\n" : "  " + line + "\n";
  }
  for (const std::string& key : keys) text += wrapped("  ", styled(Style::faint, key));
  return text;
}

std::string site_text(const SiteExplanation& site) {
  std::string text = heading(site_title(site.access));
  if (const std::string_view code = trimmed(site.access.site.text); !code.empty())
    text += "  " + styled(Style::accent, shortened(one_line(code), page_width() - 2)) + "\n";
  if (!site.panels.empty()) text += "\n" + lanes_strip(site) + panels_text(site);
  for (const std::string& refusal : site.refusals) text += wrapped("  ", refusal);
  return text;
}

}  // namespace

std::string warp_text(const WarpReport& report) {
  const Table table = explanations_table(report.sites);
  std::string text = table.rows.size() > 1 ? table_text(table) : "";
  for (const SiteExplanation& site : report.sites)
    if (site.drawn) text += site_text(site);
  text += '\n';
  if (!std::ranges::all_of(report.sites, &SiteExplanation::drawn))
    text += "The sites furthest from their ideal are drawn; choose others with --site N, or --site all.\n";
  text += wrapped("", styled(Style::faint, standing_text(report.gpus)));
  return text.substr(text.find_first_not_of('\n'));
}

}  // namespace warpcast::report
