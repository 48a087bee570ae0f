#include "sim/sampling/reconcile.hpp"

#include <cmath>
#include <set>

namespace warpcast {
namespace {

// Of the launch's time, what the sectors by which the versions are off may be worth, if it can be put right or not.
constexpr double most_corrected = 0.05, most_uncorrected = 0.03;
// Below this load, a launch feels less and less of DRAM's time.
constexpr double saturating_load = 0.8;
// The share of the requests that may hit L2 in place of missing, or the other way round. That does not matter if a
// unit of the SM is busy for the second share of the time.
constexpr double most_hit_rate_error = 0.08, latency_hidden = 0.7;
// Of what a part of a GPU reads from L2.
constexpr double little_brought = 0.03;

DramTraffic timed_traffic(const Totals& totals) {
  return {totals.flows[Flow::dram_reads], totals.flows[Flow::dram_writes]};
}

bool hides_latency(const Totals& totals) {
  const Amounts<Busy>& busy = totals.busy;
  return std::max({busy[Busy::issue], busy[Busy::tensor], busy[Busy::shared], busy[Busy::l1_data]}) >=
         latency_hidden * busy[Busy::elapsed];
}

bool waits_as_long(const Totals& totals, const WholeStock& whole) {
  const Needs& needs = whole.counts.needs;
  return hides_latency(totals) || std::abs(totals.flows[Flow::dram_reads] - whole.dram.traffic.reads) <=
                                      most_hit_rate_error * std::max(needs[Need::sectors], needs[Need::requests]);
}

// Whether L2 serves most reads, and yet loses some of their data before the last reader comes.
bool refetches_shared_data(const Totals& totals, const WholeStock& whole) {
  constexpr double refetched = 1.2, fewest_readers = 4;
  std::set<std::uint32_t> arrays;
  for (const auto& [site, fates] : whole.dram.reads) arrays.insert(site.second);
  double sectors = 0;
  for (const std::uint32_t array : arrays)
    sectors += array < totals.launch.regions.size()
                   ? static_cast<double>(totals.launch.regions[array].bytes) / sector_bytes
                   : HUGE_VAL;
  return whole.dram.traffic.reads > refetched * sectors &&
         totals.flows[Flow::l2_reads] > fewest_readers * whole.dram.traffic.reads;
}

void take_counts(Totals& totals, const StockCounts& whole, const Program& program) {
  totals.flows[Flow::input_instructions] = totals.flows[Flow::machine_instructions] = 0;
  for (std::size_t n = 0; n < whole.segment_runs.size(); ++n) {
    const double runs = std::round(whole.segment_runs[n]);
    totals.flows[Flow::input_instructions] += runs * program.segments[n].input_instructions;
    totals.flows[Flow::machine_instructions] += runs * static_cast<double>(program.segments[n].instructions.size());
  }
  auto site = totals.sites.begin();
  for (const auto& [key, counts] : whole.sites) {
    for (int count = 0; count < static_cast<int>(Count::missed); ++count)
      site->counts[static_cast<Count>(count)] = std::round(counts[static_cast<Count>(count)]);
    ++site;
  }
}

void take_traffic(Totals& totals, const DramTraffic& wanted) {
  const double timed = totals.flows[Flow::dram_reads], ratio = timed > 0 ? wanted.reads / timed : 1;
  for (SiteTotals& site : totals.sites) site.counts[Count::fetched] *= ratio;
  totals.flows[Flow::completions] *= ratio;
  totals.flows[Flow::l2_hits] =
      std::clamp(totals.flows[Flow::l2_hits] + timed - wanted.reads, 0.0, totals.flows[Flow::l2_reads]);
  totals.flows[Flow::dram_reads] = wanted.reads;
  totals.flows[Flow::dram_writes] = wanted.writes;
}

}  // namespace

bool hangs_on_partial_sectors(const WholeStock& whole) {
  constexpr double most_partial_share = 0.25, most_seconds = 10;
  double partial = 0;
  for (const auto& [site, counts] : whole.counts.sites) partial += counts[Count::partial_sectors];
  return partial > most_partial_share * whole.counts.needs[Need::sectors] &&
         HostTime(whole.counts.needs).whole() < most_seconds;
}

bool spills_to_dram(const Totals& totals, const WholeStock& whole) {
  DramTraffic local;
  for (const SiteTotals& site : totals.sites)
    if (site.site.space == Space::local) local.add({site.counts[Count::fetched], site.counts[Count::dirtied]}, 1);
  const DramTraffic timed = timed_traffic(totals);
  return 2 * (local.reads + std::min(local.writes, timed.writes - whole.dram.traffic.writes)) >
         std::max(timed.sum(), 1.0);
}

bool hangs_on_drift(const Totals& totals, const WholeStock& whole) {
  constexpr double most_growth = 1.1, drifting_load = 0.45, most_seconds = 30;
  constexpr double felt_load = 0.2, few_seconds = 2.5;
  const double load = totals.busy[Busy::dram] / totals.busy[Busy::elapsed],
               seconds = HostTime(whole.counts.needs).whole();
  if (whole.out_of_step > most_growth && load * whole.out_of_step > drifting_load && seconds < most_seconds)
    return true;
  if (seconds > few_seconds) return false;
  // A scheduler favours its oldest block, so those on one SM drift apart in a way that the forecast lacks.
  return (totals.occupancy.blocks_per_sm > 1 && refetches_shared_data(totals, whole)) ||
         (std::max(whole.out_of_step, 1 / whole.out_of_step) > most_growth && load > felt_load &&
          !hides_latency(totals));
}

bool hangs_on_neighbours(const Totals& totals, const WholeStock& whole, const BroughtShares& brought) {
  constexpr double busy_load = 0.9, most_share = 0.3, shared_ratio = 2, most_seconds = 10;
  double sectors = 0;
  auto site = totals.sites.begin();
  for (const auto& entry : whole.counts.sites) {
    const Amounts<Count>& counts = site++->counts;
    const auto own = brought.find(entry.first);
    if (own != brought.end() && own->second.groups > 2 &&
        counts[Count::missed] > shared_ratio * counts[Count::fetched] &&
        counts[Count::missed] * sector_bytes < busy_load * counts[Count::bytes_moved])
      sectors += counts[Count::missed];
  }
  return sectors > most_share * totals.flows[Flow::l1_fills] &&
         totals.busy[Busy::l2] > busy_load * (totals.busy[Busy::elapsed] - totals.busy[Busy::overhead]) &&
         HostTime(whole.counts.needs).whole() < most_seconds;
}

bool hangs_on_other_sms(const Totals& totals, double brought_share) {
  constexpr double most_waiting = 0.15;
  double all = 0;
  for (int reason = 0; reason < static_cast<int>(Stall::count); ++reason)
    all += totals.stalls[static_cast<Stall>(reason)];
  return brought_share > little_brought && !hides_latency(totals) &&
         totals.stalls[Stall::long_scoreboard] > most_waiting * all;
}

bool reconcile(Totals& totals, const WholeStock& whole, const Program& program, const GpuModel& gpu) {
  const DramTraffic timed = timed_traffic(totals),
                    wanted{std::max(whole.dram.traffic.reads, 0.0), std::max(whole.dram.traffic.writes, 0.0)};
  double& cycles = totals.busy[Busy::elapsed];
  const double a_sector = std::max(dram_cycles(1, gpu), timed.sum() > 0 ? totals.busy[Busy::dram] / timed.sum() : 0);
  const double load = std::max(timed.sum(), wanted.sum()) * a_sector / cycles;
  const bool forecast = !whole.counts.has_local;
  const double felt = a_sector * (forecast ? std::min(1.0, std::pow(load / saturating_load, 4)) : 1);
  if (!spills_to_dram(totals, whole) &&
      (!waits_as_long(totals, whole) ||
       felt * timed.distance_to(wanted) > (forecast ? most_corrected : most_uncorrected) * cycles))
    return false;
  take_counts(totals, whole.counts, program);
  if (forecast) {
    take_traffic(totals, wanted);
    totals.busy[Busy::dram] = wanted.sum() * a_sector;
    cycles += felt * (wanted.sum() - timed.sum());
  }
  // A difference that is multiplied may leave a unit busy for longer than the launch.
  for (int unit = 0; unit < static_cast<int>(Busy::count); ++unit)
    totals.busy[static_cast<Busy>(unit)] = std::min(totals.busy[static_cast<Busy>(unit)], cycles);
  return true;
}

}  // namespace warpcast
