#include "sim/report/figures.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

constexpr std::uint64_t sector_bytes = 32;

struct LimiterText {
  std::string_view label, meaning;
};

// In the order of Limiter.
constexpr std::array<LimiterText, 11> limiter_texts = {{
    {"DRAM", "bytes to and from device memory"},
    {"L2", "sectors through the L2 cache"},
    {"L1", "tag look-ups and wavefronts in the L1 cache"},
    {"shared memory", "wavefronts through the shared-memory banks"},
    {"texture", "requests through the texture units"},
    {"constant cache", "distinct constant addresses, served one at a time"},
    {"atomics", "atomics that queue on the same addresses"},
    {"instruction issue", "instructions through the schedulers and their pipes"},
    {"latency", "warps that wait for results, with too few others to run meanwhile"},
    {"launch", "starting the kernel and handing out its blocks"},
    {"tensor cores", "matrix products through the tensor cores"},
}};

}  // namespace

std::optional<double> ratio(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

std::uint64_t dram_bytes(const Traffic& traffic) { return traffic.dram_to_l2 + traffic.l2_to_dram; }

SiteWork work_of(const SiteCost& cost) {
  const bool banked = is_banked(cost.site.space);
  const bool sectored = cost.bytes_moved == cost.transactions * sector_bytes;
  SiteWork work{banked ? "wavefront" : sectored ? "sector" : "transaction"};
  work.actual = banked ? cost.wavefronts : cost.transactions;
  work.ideal = banked ? cost.ideal_wavefronts : cost.ideal_transactions;
  work.excess = work.actual - std::min(work.actual, work.ideal);
  work.times_ideal = ratio(static_cast<double>(work.actual), static_cast<double>(work.ideal));
  work.per_request = ratio(static_cast<double>(work.actual), static_cast<double>(cost.instructions));
  work.used_share = ratio(static_cast<double>(cost.bytes_used), static_cast<double>(cost.bytes_moved));
  return work;
}

std::string place_of(const Site& site) {
  std::string place = site.source();
  for (const std::string& caller : site.callers) place += " from " + caller;
  return place;
}

std::string access_name(const Site& site, const std::string& array) {
  return text_of("{} {}{}{}", name_of(site.space), name_of(site.op), array.empty() ? "" : " ", array);
}

std::optional<double> miss_share(std::uint64_t hits, std::uint64_t misses) {
  return ratio(static_cast<double>(misses), static_cast<double>(hits + misses));
}

std::vector<const SiteCost*> costliest_sites(const Prediction& prediction) {
  std::vector<const SiteCost*> sites;
  for (const SiteCost& cost : prediction.sites)
    if (cost.instructions > 0) sites.push_back(&cost);
  std::ranges::stable_sort(sites, std::greater{}, &SiteCost::cost_share);
  return sites;
}

std::vector<SpaceUse> spaces_used(const Prediction& prediction) {
  std::vector<SpaceUse> spaces;
  for (const SiteCost& cost : prediction.sites) {
    if (cost.instructions == 0) continue;
    auto use = std::ranges::find(spaces, cost.site.space, &SpaceUse::space);
    if (use == spaces.end()) use = spaces.insert(use, {cost.site.space});
    (cost.site.op == Op::load ? use->loads : use->writes) += cost.instructions;
    use->wavefronts += cost.wavefronts;
    use->ideal_wavefronts += cost.ideal_wavefronts;
    use->atomics |= cost.site.op == Op::atomic;
  }
  std::ranges::sort(spaces, {}, &SpaceUse::space);
  return spaces;
}

double share_of(const Prediction& prediction, Limiter resource) {
  const auto use = std::ranges::find(prediction.resources, resource, &ResourceUse::resource);
  return use == prediction.resources.end() ? 0 : use->share;
}

std::vector<StallShare> top_stalls(const Stalls& stalls) {
  constexpr std::size_t most = 3;
  constexpr double least_share = 0.05;
  double all = 0;
  for (const auto& [reason, cycles] : stalls) all += cycles;
  std::vector<StallShare> top;
  for (const auto& [reason, cycles] : stalls)
    if (cycles > least_share * all) top.push_back({reason, cycles / all});
  std::ranges::stable_sort(top, std::greater{}, &StallShare::share);
  top.resize(std::min(top.size(), most));
  return top;
}

std::optional<std::pair<PipeKind, double>> busiest_pipe(const Prediction& prediction) {
  const auto pipe = std::ranges::max_element(prediction.pipes, {}, [](const auto& one) { return one.second; });
  if (pipe == prediction.pipes.end() || pipe->second <= 0) return std::nullopt;
  return *pipe;
}

std::vector<LineCost> costliest_lines(const Prediction& prediction) {
  const bool timed = std::ranges::any_of(prediction.lines, [](const LineTime& own) { return own.line.line != 0; });
  std::vector<LineCost> lines;
  std::map<std::string, std::size_t> numbers;
  for (const LineTime& own : timed ? std::span(prediction.lines) : std::span<const LineTime>()) {
    numbers.emplace(own.line.source(), lines.size());
    lines.push_back({own.line.source(), own.line.text, own.cost_share, {}, top_stalls(own.stalls)});
  }
  for (const SiteCost& cost : prediction.sites) {
    if (cost.instructions == 0) continue;
    const auto [entry, added] = numbers.emplace(cost.site.source(), lines.size());
    if (added) lines.push_back({entry->first, cost.site.text});
    if (!timed) lines[entry->second].cost_share += cost.cost_share;
    lines[entry->second].sites.push_back(&cost);
  }
  std::ranges::stable_sort(lines, std::greater{}, &LineCost::cost_share);
  return lines;
}

std::vector<ResourceUse> busiest_resources(const Prediction& prediction) {
  std::vector<ResourceUse> resources = prediction.resources;
  std::erase_if(resources,
                [&](const ResourceUse& use) { return use.busy_us <= 0 && use.resource != prediction.limiter; });
  std::ranges::stable_sort(resources, std::greater{}, &ResourceUse::busy_us);
  return resources;
}

std::string format_rate(std::uint64_t bytes, double microseconds) {
  const double gigabytes = ratio(static_cast<double>(bytes) / 1e3, microseconds).value_or(0);
  if (gigabytes >= 999.5) return text_of("{:.3g} TB/s", gigabytes / 1e3);
  return gigabytes >= 1 ? text_of("{:.3g} GB/s", gigabytes) : text_of("{:.0f} MB/s", gigabytes * 1e3);
}

std::string_view label_of(Limiter limiter) { return limiter_texts.at(static_cast<std::size_t>(limiter)).label; }
std::string_view meaning_of(Limiter limiter) { return limiter_texts.at(static_cast<std::size_t>(limiter)).meaning; }

}  // namespace warpcast::report
