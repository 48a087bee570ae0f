#include "sim/core/totals.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

namespace warpcast {
namespace {

using SiteKey = std::tuple<std::string, std::uint32_t, std::uint32_t, Space, Op>;

SiteKey key_of(const Site& site) { return {site.file, site.line, site.column, site.space, site.op}; }

}  // namespace

void Totals::add(const Totals& other, double weight) {
  busy.add(other.busy, weight);
  flows.add(other.flows, weight);
  sampled |= other.sampled;

  std::map<SiteKey, std::size_t> known;
  for (std::size_t i = 0; i < sites.size(); ++i) known.emplace(key_of(sites[i].site), i);
  for (const SiteTotals& site : other.sites) {
    const auto found = known.find(key_of(site.site));
    SiteTotals& sum = found != known.end() ? sites[found->second]
                                           : sites.emplace_back(SiteTotals{site.site, site.array, site.width, {}});
    sum.counts.add(site.counts, weight);
  }

  for (const std::string& note : other.notes)
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
  for (const Finding& finding : other.findings) {
    const auto same = [&](const Finding& own) {
      return own.source == finding.source && own.other_source == finding.other_source;
    };
    if (std::ranges::none_of(findings, same)) findings.push_back(finding);
  }
}

}  // namespace warpcast
