#include "sim/core/totals.hpp"

#include <algorithm>

namespace warpcast {

void TotalsSum::add(const Totals& step) {
  sum_.busy.add(step.busy);
  sum_.flows.add(step.flows);
  sum_.stalls.add(step.stalls);
  sum_.pipes.add(step.pipes);
  sum_.sampled |= step.sampled;
  if (!step.launch.kernel.empty() && step.busy[Busy::elapsed] > longest_) {
    longest_ = step.busy[Busy::elapsed];
    sum_.launch = step.launch;
    sum_.occupancy = step.occupancy;
    sum_.code = step.code;
    sum_.machine_code = step.machine_code;
  }

  // A step's own sites stay apart even where they look the same, as those of a trace with no line numbers do.
  const std::size_t earlier = sum_.sites.size();
  for (const SiteTotals& site : step.sites) {
    const std::size_t place = places_.try_emplace({key_of(site.site), site.array}, sum_.sites.size()).first->second;
    SiteTotals& sum =
        place < earlier ? sum_.sites[place] : sum_.sites.emplace_back(SiteTotals{site.site, site.array, site.width});
    sum.counts.add(site.counts);
  }

  for (const LineTotals& line : step.lines) {
    const auto [place, fresh] = line_places_.try_emplace({line.line.file, line.line.line}, sum_.lines.size());
    LineTotals& sum = fresh ? sum_.lines.emplace_back(LineTotals{line.line}) : sum_.lines[place->second];
    sum.instructions += line.instructions;
    sum.stalls.add(line.stalls);
  }

  for (const std::string& note : step.notes)
    if (std::ranges::find(sum_.notes, note) == sum_.notes.end()) sum_.notes.push_back(note);
  for (const Finding& finding : step.findings) {
    const auto same = [&](const Finding& own) {
      return own.source == finding.source && own.other_source == finding.other_source;
    };
    if (std::ranges::none_of(sum_.findings, same)) sum_.findings.push_back(finding);
  }
}

}  // namespace warpcast
