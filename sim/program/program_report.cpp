#include "sim/program/program_report.hpp"

#include <algorithm>

#include "sim/report/figures.hpp"
#include "sim/report/prediction_json.hpp"
#include "sim/report/prediction_tables.hpp"
#include "sim/report/table.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"

namespace warpcast::program {
namespace {

using namespace report;
using Kind = Column::Kind;

constexpr const char* copy_names[] = {"host to device", "device to host", "device to device", "memset"};

std::string shown_name(const std::string& kernel) {
  constexpr std::size_t longest = 44;
  return one_line(kernel.size() <= longest ? kernel : bare_name(kernel) + (kernel.ends_with('>') ? "<...>" : ""));
}

Table kernels_table(const ProgramReport& report) {
  Table table{{{"Kernel", Kind::code},
               {"Launches", Kind::number},
               {"Total", Kind::number},
               {"Share", Kind::number},
               {"Each", Kind::number},
               {"Limited by"}}};
  for (std::size_t n = 0; n < report.counts.size(); ++n) {
    const CaseReport& one = report.kernels.cases[n];
    const std::uint64_t launches = report.counts[n].launches;
    const double time = one.prediction.time_us;
    std::vector<Cell>& row =
        table.rows.emplace_back(std::vector<Cell>{shown_name(one.prediction.name), count_cell(launches)});
    if (one.failure)
      row.emplace_back("not timed: see the warning above");
    else
      row.insert(row.end(),
                 {time_cell(time), share_cell(ratio(time, report.kernel_time_us())),
                  time_cell(time / static_cast<double>(launches)), std::string(label_of(one.prediction.limiter))});
  }
  return table;
}

std::string top_findings(const Report& kernels) {
  std::string text;
  for (const CaseReport& one : kernels.cases) {
    if (one.prediction.findings.empty()) continue;
    const Finding& finding = one.prediction.findings.front();
    const std::string place = finding_place(finding), gain = gain_text(finding);
    text += wrapped("  ", shown_name(one.prediction.name) + ": " + styled(Style::bad, finding.kind) +
                              (place.empty() ? "" : " at " + styled(Style::accent, place)) +
                              (gain.empty() ? "" : ": " + gain)) +
            wrapped("    ", finding.message);
    if (!finding.advice.empty()) text += wrapped("    Try: ", finding.advice);
  }
  return text.empty() ? "" : heading("Top findings") + text;
}

std::string copies_text(const ProgramReport& report) {
  Table table{
      {{"Copy"}, {"Count", Kind::number}, {"Bytes", Kind::number}, {"Total", Kind::number}, {"Rate", Kind::number}}};
  for (std::size_t kind = 0; kind < report.copies.size(); ++kind) {
    const CopyTotal& total = report.copies[kind];
    if (total.count != 0)
      table.rows.push_back({copy_names[kind], count_cell(total.count), bytes_cell(total.bytes),
                            time_cell(total.time_us), format_rate(total.bytes, total.time_us)});
  }
  return table.rows.empty() ? "" : "\n" + table_text(table, 2);
}

std::string notes_of(const Report& kernels) {
  std::vector<std::string> notes;
  std::string text;
  for (const CaseReport& one : kernels.cases) {
    for (const std::string& note : one.prediction.notes) {
      if (std::ranges::count(notes, note) != 0) continue;
      text += wrapped("  - ", notes.emplace_back(note));
    }
  }
  return text.empty() ? "" : heading("Notes") + text;
}

}  // namespace

double ProgramReport::kernel_time_us() const {
  double total = 0;
  for (const CaseReport& one : kernels.cases) total += one.prediction.time_us;
  return total;
}

std::string summary_text(const ProgramReport& report) {
  std::uint64_t launches = 0;
  for (const KernelCounts& counts : report.counts) launches += counts.launches;
  const GpuLabel& gpu = report.kernels.gpus.front();
  std::string text = text_of("{} on {}: {} in {} {}\n", styled(Style::bold, one_line(report.kernels.input)),
                             one_line(gpu.name), styled(Style::bold, format_time(report.kernel_time_us())),
                             format_count(launches), launches == 1 ? "launch" : "launches");
  text += wrapped("  ", styled(Style::faint, gpu.sentence()));
  if (launches != 0) text += "\n" + table_text(kernels_table(report), 2);
  return text + copies_text(report) + top_findings(report.kernels) + notes_of(report.kernels);
}

std::string program_json(const ProgramReport& report) {
  Json json = Json::parse(report_json(report.kernels));
  std::uint64_t launches = 0, warm = 0;
  for (std::size_t n = 0; n < report.counts.size(); ++n) {
    const KernelCounts& counts = report.counts[n];
    json["results"][n].update(
        {{"launch_count", counts.launches}, {"warm_launches", counts.warm}, {"simulated_launches", counts.simulated}});
    launches += counts.launches;
    warm += counts.warm;
  }
  if (warm != 0 && warm != launches) json["cache"] = "mixed";
  json["kernel_time_us"] = report.kernel_time_us();
  json["copies"] = Json::array();
  for (std::size_t kind = 0; kind < report.copies.size(); ++kind) {
    const CopyTotal& total = report.copies[kind];
    json["copies"].push_back(
        {{"kind", copy_names[kind]}, {"count", total.count}, {"bytes", total.bytes}, {"time_us", total.time_us}});
  }
  return json_text(json);
}

std::string bare_name(const std::string& kernel) {
  const std::string function = kernel.substr(0, kernel.find('<'));
  const std::size_t scope = function.rfind("::");
  const std::string name = scope == std::string::npos ? function : function.substr(scope + 2);
  return name.substr(0, name.find('('));
}

}  // namespace warpcast::program
