#include "validate/report/validation.hpp"

#include <map>

#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

constexpr auto number = Column::Kind::number;

std::string tally_text(const Tally& tally) {
  return text_of("{} of {} ({:.1f}%)", tally.good, tally.all, tally.percent());
}

std::string worst_text(const Validation& validation) {
  constexpr std::size_t shown = 5;
  std::vector<std::string> parts;
  for (const std::size_t index : validation.summary.worst) {
    const CaseValidation& row = validation.cases[index];
    if (parts.size() < shown)
      parts.push_back(text_of("{} {}", with_readable_names(row.name), format_change(row.error_percent)));
  }
  return joined(parts);
}

std::string verdicts_text(const Validation& validation) {
  std::map<OutputCheck::Verdict, std::size_t> counts;
  for (const CaseValidation& row : validation.cases)
    if (row.outputs) ++counts[row.outputs->verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) parts.push_back(text_of("{} {}", count, name_of(verdict)));
  return joined(parts);
}

Cell outputs_cell(const std::optional<OutputCheck>& outputs) {
  if (!outputs) return "-";
  const std::string verdict(name_of(outputs->verdict));
  return outputs->wrong() ? styled(Style::bad, verdict) : verdict;
}

}  // namespace

std::string validation_title(const Validation& validation) {
  const std::string device = validation.device.empty() ? "the measurements" : validation.device;
  if (validation.gpu.empty()) return text_of("Outputs against {}", device);
  return text_of("{} against {} ({}, {})", validation.gpu, device, validation.live ? "measured now" : "recorded",
                 validation.warm ? "warm" : "cold");
}

Table validation_summary_table(const Validation& validation) {
  const ValidationSummary& summary = validation.summary;
  Table table{{{}, {}}};
  const auto add = [&](bool shown, const char* label, const std::string& figure) {
    if (shown) table.rows.push_back({label, figure});
  };
  const bool several = summary.compared > 1;
  add(summary.compared > 0, "mean error",
      text_of("{:.1f}% over {}", summary.mean_error_percent, counted(summary.compared, "case")));
  add(several, "median error", text_of("{:.1f}%", summary.median_error_percent));
  add(several, "bias", format_change(summary.bias_percent));
  add(several, "within 15%", tally_text(summary.within_15_percent));
  add(summary.rank_correlation.has_value(), "rank correlation",
      text_of("{:.3f}", summary.rank_correlation.value_or(0)));
  add(summary.pairs_ranked.all > 0, "related pairs in order", tally_text(summary.pairs_ranked));
  add(summary.counts_exact.all > 0, "exact counts", tally_text(summary.counts_exact));
  add(summary.instructions_within_1_percent.all > 0, "instructions within 1%",
      tally_text(summary.instructions_within_1_percent));
  add(summary.stall_overlap_percent.has_value(), "stall reasons overlap",
      text_of("{:.1f}%", summary.stall_overlap_percent.value_or(0)));
  add(summary.dram_error_percent.has_value(), "DRAM bytes error",
      text_of("{:.1f}%", summary.dram_error_percent.value_or(0)));
  add(summary.l1_fill_error_percent.has_value(), "L1 fill error",
      text_of("{:.1f}%", summary.l1_fill_error_percent.value_or(0)));
  add(summary.outputs_agree.all > 0, "outputs", verdicts_text(validation));
  add(several, "worst", worst_text(validation));
  add(summary.failed > 0, "failed", counted(summary.failed, "case"));
  return table;
}

Table validation_cases_table(const Validation& validation) {
  const bool timed = validation.summary.compared > 0, checked = validation.summary.outputs_agree.all > 0;
  Table table{{{"case"}}};
  if (timed)
    table.columns.insert(table.columns.end(),
                         {{"predicted", number},
                          {"measured", number},
                          {"error", number, "Above zero, the prediction is slower than the GPU"},
                          {"spread", number, "The largest minus the smallest measurement, over their median"},
                          {"limiter"},
                          {"counts", Column::Kind::text, "Requests, sectors and shared wavefronts, to 0.5%"}});
  if (checked || !timed) table.columns.push_back({checked ? "outputs" : "result"});
  for (const CaseValidation& row : validation.cases) {
    std::vector<Cell>& cells = table.rows.emplace_back(1, Cell(with_readable_names(row.name)));
    if (!row.ok()) {
      cells.emplace_back(styled(Style::bad, "failed: " + row.error));
      continue;
    }
    const char* counts = !row.counts_exact ? "-" : *row.counts_exact ? "exact" : "differ";
    if (timed)
      cells.insert(cells.end(),
                   {time_cell(row.predicted_us), time_cell(row.measured_us), change_cell(row.error_percent),
                    share_cell(row.spread), row.limiter.empty() ? "-" : row.limiter, counts});
    if (checked) cells.push_back(outputs_cell(row.outputs));
  }
  return table;
}

Table validation_counters_table(const Validation& validation) {
  Table table{{{"counter"},
               {"cases", number, "Those in which either side counts something"},
               {"within 0.5%", number},
               {"mean error", number},
               {"bias", number, "The mean of the signed errors"},
               {"worst", number},
               {"in"}}};
  for (const CounterSummary& one : validation.summary.counters)
    table.rows.push_back({one.name, count_cell(one.cases), count_cell(one.within_half_percent),
                          Cell(text_of("{:.1f}%", one.mean_error_percent), one.mean_error_percent),
                          change_cell(one.bias_percent), change_cell(one.worst_error_percent), one.worst_case});
  return table;
}

Table case_counters_table(const CaseValidation& row) {
  Table table{{{"counter"}, {"predicted", number}, {"measured", number}, {"error", number}}};
  for (const CounterError& one : row.counters)
    table.rows.push_back(
        {one.name, number_cell(one.predicted), number_cell(one.measured), change_cell(one.error_percent)});
  return table;
}

std::string validation_text(const Validation& validation, bool counters) {
  std::string text = text_of("{}\n\n{}", styled(Style::bold, validation_title(validation)),
                             table_text(validation_cases_table(validation)));
  if (counters && !validation.summary.counters.empty())
    text += "\n" + table_text(validation.cases.size() == 1 ? case_counters_table(validation.cases[0])
                                                           : validation_counters_table(validation));
  text += "\n";
  const Table summary = validation_summary_table(validation);
  for (const std::vector<Cell>& row : summary.rows) text += wrapped(padded(row[0].text, 24), row[1].text);
  for (const std::string& note : validation.notes) text += wrapped("note: ", note);
  return text;
}

}  // namespace warpcast::report
