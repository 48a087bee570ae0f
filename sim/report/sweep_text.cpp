#include "sim/report/sweep_output.hpp"

#include <algorithm>
#include <set>

#include "sim/report/text.hpp"
#include "sim/sweep/rows.hpp"
#include "sim/sweep/values.hpp"
#include "traces/formats/io/csv.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

using sweeps::axis_number;
using sweeps::measured_columns;
using sweeps::predicted_columns;

constexpr std::size_t most_notes = 10;

bool has_several_cases(const Sweep& sweep) {
  return std::ranges::any_of(sweep.rows, [](const SweepRow& row) { return row.case_index != 0; });
}

void add_results(const Sweep& sweep, const SweepRow& row, std::vector<Cell>& cells) {
  if (!row.ok()) {
    const std::string measured = row.measured_us ? text_of(" (measured {})", format_time(*row.measured_us)) : "";
    cells.emplace_back(styled(Style::bad, "failed: " + row.error + measured));
    return;
  }
  const double best = sweep.rows.front().time_us, ratio = best > 0 ? row.time_us / best : 1;
  const Cell to_best = row.is_sound() ? Cell(text_of("{:.2f}x", ratio), ratio)
                                      : styled(Style::bad, row.hazards.empty() ? "fails expect" : joined(row.hazards));
  cells.insert(cells.end(), {time_cell(row.time_us), to_best, row.limiter});
  cells.push_back(count_cell(row.warps_per_sm));
  if (!sweep.measured) return;
  if (row.measured_us)
    cells.insert(cells.end(), {time_cell(row.measured_us), change_cell(row.error_percent())});
  else
    cells.emplace_back(styled(Style::bad, "not measured: " + row.measure_error));
}

std::string plain(std::optional<double> number) { return number ? text_of("{}", *number) : ""; }

std::vector<std::string> predicted_cells(const SweepRow& row) {
  if (!row.ok()) return {"error", "", "", "", "", "", "", "", row.error};
  std::vector<std::string> messages = row.hazards;
  for (const std::string& condition : row.unmet) messages.push_back("failed: expect " + condition);
  if (!row.measure_error.empty()) messages.push_back(row.measure_error);
  return {"ok",
          plain(row.time_us),
          std::to_string(row.cycles),
          row.limiter,
          row.sampled ? "true" : "false",
          std::to_string(row.warp_instructions),
          std::to_string(row.registers),
          std::to_string(row.warps_per_sm),
          joined(messages, "; ")};
}

}  // namespace

std::string sweep_title(const Sweep& sweep) {
  std::string title =
      text_of("{}{}: {}", sweep.input, sweep.gpu.empty() ? "" : " on " + sweep.gpu, counted(sweep.points, "point"));
  if (sweep.excluded != 0) title += text_of(", and {} left out by --where", format_count(sweep.excluded));
  if (sweep.shard.count != 1) title += text_of("; shard {} of {}", sweep.shard.index, sweep.shard.count);
  const auto wrong = std::ranges::count_if(sweep.rows, [](const SweepRow& row) { return !row.hazards.empty(); });
  if (wrong != 0) title += text_of("; {} with hazards", wrong);
  const auto unmet = std::ranges::count_if(sweep.rows, [](const SweepRow& row) { return !row.unmet.empty(); });
  if (unmet != 0) title += text_of("; {} against an expectation", unmet);
  const auto failed = std::ranges::count_if(sweep.rows, [](const SweepRow& row) { return !row.ok(); });
  return failed == 0 ? title : text_of("{}; {} failed", title, failed);
}

Table sweep_table(const Sweep& sweep, std::uint64_t most_rows) {
  constexpr auto number = Column::Kind::number;
  const bool named = has_several_cases(sweep);
  Table table{{{"rank", number}}};
  if (named) table.columns.push_back({"case"});
  for (std::size_t n = 0; n < sweep.axes.size(); ++n) {
    const auto is_number = [n](const SweepRow& row) { return axis_number(row.values[n]).has_value(); };
    table.columns.push_back({sweep.axes[n], std::ranges::all_of(sweep.rows, is_number) ? number : Column::Kind::text});
  }
  table.columns.insert(
      table.columns.end(),
      {{"time", number, "Predicted"},
       {"to best", number, "This time over the best; or a hazard or a failed expectation, which ranks the point last"},
       {"limiter"},
       {"warps/SM", number, "Warps that ran on an SM at once"}});
  if (sweep.measured)
    table.columns.insert(table.columns.end(), {{"measured", number}, {"error", number, "Of the prediction"}});
  for (const SweepRow& row : sweep.rows) {
    if (table.rows.size() == most_rows) break;
    std::vector<Cell> cells{count_cell(sweep.rank_of(row).value_or(0))};
    if (named) cells.emplace_back(row.name);
    for (const std::string& value : row.values) cells.emplace_back(value, axis_number(value));
    add_results(sweep, row, cells);
    table.rows.push_back(std::move(cells));
  }
  return table;
}

// Notes that differ only in their numbers are shown once, for the best row that has one.
std::vector<std::string> sweep_notes(const Sweep& sweep) {
  struct Kind {
    std::string first;
    std::size_t rank = 0, rows = 0, equal = 0;
  };
  std::vector<Kind> kinds;
  std::map<std::string, std::size_t> by_words;
  std::size_t rank = 0;
  for (const SweepRow& row : sweep.rows) {
    rank += row.ok() ? 1 : 0;
    for (const std::string& note : row.notes) {
      std::string words = note;
      std::erase_if(words, [](char letter) { return letter >= '0' && letter <= '9'; });
      const std::size_t index = by_words.try_emplace(words, kinds.size()).first->second;
      Kind& kind = index == kinds.size() ? kinds.emplace_back(Kind{note, rank}) : kinds[index];
      ++kind.rows;
      kind.equal += note == kind.first ? 1 : 0;
    }
  }
  std::vector<std::string> notes;
  for (const Kind& kind : std::span(kinds).first(std::min(kinds.size(), most_notes))) {
    const std::string others = kind.rows > 1 ? " and, much alike, " + counted(kind.rows - 1, "other row") : "";
    notes.push_back(kind.equal == rank ? kind.first : text_of("at rank {}{}: {}", kind.rank, others, kind.first));
  }
  if (kinds.size() > notes.size()) notes.emplace_back("--json gives every row's notes");
  return notes;
}

std::string sweep_text(const Sweep& sweep, std::uint64_t most_rows) {
  std::string text = styled(Style::bold, sweep_title(sweep)) + "\n";
  if (!sweep.standing.empty()) text += wrapped("", sweep.standing);
  text += "\n" + table_text(sweep_table(sweep, most_rows));
  if (most_rows < sweep.rows.size()) text += text_of("and {} more\n", format_count(sweep.rows.size() - most_rows));
  const std::vector<std::string> notes = sweep_notes(sweep);
  if (!notes.empty()) text += '\n';
  for (const std::string& note : notes) text += wrapped("note: ", note);
  return text;
}

std::string sweep_csv(const Sweep& sweep) {
  std::set<std::string> counters;
  for (const SweepRow& row : sweep.rows)
    for (const auto& counter : row.counters) counters.insert(counter.first);
  std::vector<std::string> cells = {"rank", "name"};
  cells.insert(cells.end(), sweep.axes.begin(), sweep.axes.end());
  cells.insert(cells.end(), predicted_columns.begin(), predicted_columns.end());
  if (sweep.measured) cells.insert(cells.end(), measured_columns.begin(), measured_columns.end());
  cells.insert(cells.end(), counters.begin(), counters.end());
  std::string text = csv_line(cells);
  for (const SweepRow& row : sweep.rows) {
    const std::optional<std::uint64_t> rank = sweep.rank_of(row);
    cells = {rank ? std::to_string(*rank) : "", row.name};
    cells.insert(cells.end(), row.values.begin(), row.values.end());
    for (std::string& cell : predicted_cells(row)) cells.push_back(std::move(cell));
    if (sweep.measured) cells.insert(cells.end(), {plain(row.measured_us), plain(row.error_percent())});
    for (const std::string& name : counters)
      cells.push_back(row.counters.contains(name) ? plain(row.counters.at(name)) : "");
    text += csv_line(cells);
  }
  return text;
}

}  // namespace warpcast::report
