#include "sim/sampling/trust.hpp"

#include <cmath>
#include <set>

#include "sim/rules/arrays.hpp"

namespace warpcast {
namespace {

// A sieve is no use for an array of which this share of the followers have their leader's part, unless it is so small
// that it stays in L1.
constexpr double most_unshifted = 0.1;
constexpr std::uint64_t small_array = 32 << 10;
// Relative to the same blocks timed whole; and, for followers, to the launch's time.
constexpr double most_trial_time_error = 0.02, most_trial_dram_error = 0.03, most_disagreement = 0.08;
// Of the traffic to L2, the shares that may be merged away, and that may hit in a stream.
constexpr double most_merged = 0.05, stray_hits = 0.03;
// DRAM that is busy for this share of the time sets it.
constexpr double saturated = 0.96;
// A site may be this far from its share of what passes the sieve, relative to its own requests, or to all.
constexpr double most_unfairness = 0.04, most_unfairness_of_all = 0.001;
// A slice is crowded with this many times the mean, if that may keep it busy for this much of the launch.
constexpr double crowded_ratio = 1.15, crowded_share = 0.7;
// Below these shares of the time, L2's queues are short however the requests bunch, and DRAM's misses cost little.
constexpr double light_l2_load = 0.8, light_shared_load = 0.6, light_dram_load = 0.35;
// So much of L2 holds data in any order of access, with a copy on each side and all of it dirty.
constexpr double safe_l2_share = 0.35;
// In sizes of L2, and of the arrays.
constexpr double beyond_l2 = 2, refetched = 1.02;

double running_cycles(const Totals& totals) { return totals.busy[Busy::elapsed] - totals.busy[Busy::overhead]; }
double dram_sectors(const Totals& totals) { return totals.flows[Flow::dram_reads] + totals.flows[Flow::dram_writes]; }

// Whether the blocks that were not timed waited about as long for their data as those that were.
bool followers_kept_step(const TimedSample& timed) {
  const BlockPlan& plan = timed.sample.plan;
  const Totals& totals = timed.totals;
  const std::uint64_t blocks =
      std::min<std::uint64_t>(totals.occupancy.blocks_per_sm, (plan.size() - 1) / plan.sms() + 1);
  const auto warps = static_cast<std::uint32_t>(blocks * totals.launch.warps_per_block());
  return timed.memory.followers().disagreement(ticks(totals.busy[Busy::elapsed]), warps) <=
         (timed.sample.trial ? 2 : 1) * most_disagreement;
}

// Whether it let through its share of each site's requests, and hid no crowded slice.
bool sieve_was_fair(const TimedSample& timed) {
  const unsigned one_in = timed.memory.one_in();
  if (one_in == 1) return true;
  const L2Spec& l2 = timed.gpu.l2;
  const auto [most, mean] = timed.memory.followers().slice_requests();
  const double request = l2.slices * timed.gpu.sm.clock_mhz / 1000 *
                         std::max(1 / l2.requests_per_ns, line_bytes / std::min(l2.bandwidth_gbs, l2.write_gbs));
  const double budget = crowded_share * running_cycles(timed.totals);
  if (most > crowded_ratio * mean && most * request > budget) return false;
  // So few requests could not hold up the launch even if they were all for one address.
  const double harmless =
      std::min(std::max(most_unfairness_of_all * mean * l2.slices, 4.0 * timed.gpu.sm.count * one_in),
               budget / std::max(request, l2.same_address_interval));
  return std::ranges::all_of(timed.sm_memory.accounts(), [&](const std::unique_ptr<Account>& account) {
    const auto offered = static_cast<double>(account->offered);
    const double miss = std::abs(static_cast<double>(account->passed * one_in) - offered);
    return miss <= std::max(most_unfairness * offered, harmless);
  });
}

// How many stores merge in an SM depends on how L2's queues hold up each of its warps.
bool hangs_on_merged_stores(const Totals& totals) {
  double stored = 0, sent = 0;
  for (const SiteTotals& site : totals.sites) {
    if (site.site.op != Op::store || !is_device_memory(site.site.space)) continue;
    stored += site.counts[Count::bytes_moved] / sector_bytes;
    sent += site.counts[Count::l2];
  }
  return stored - sent > most_merged * (totals.flows[Flow::l2_reads] + sent) &&
         totals.busy[Busy::l2] > light_l2_load * running_cycles(totals);
}

// Reads of shared data merge more often between blocks that keep in step, so they count here as if none did.
bool l2_is_lightly_loaded(const TimedSample& timed) {
  double shared_ns = 0;
  for (const std::unique_ptr<Account>& account : timed.sm_memory.accounts())
    if (timed.sample.shared[account->use.array])
      shared_ns += std::max(static_cast<double>(account->l2.count()) / timed.gpu.l2.bandwidth_gbs,
                            static_cast<double>(account->offered) / timed.gpu.l2.requests_per_ns);
  const double cycles = running_cycles(timed.totals);
  return shared_ns * timed.gpu.sm.clock_mhz / 1000 <= light_shared_load * cycles &&
         timed.totals.busy[Busy::l2] <= light_l2_load * cycles;
}

// Of those that have been touched so far; infinite if one has no known size.
double bytes_of_arrays(const LaunchInfo& launch, const SmMemory& sm_memory) {
  std::set<std::uint32_t> arrays;
  for (const std::unique_ptr<Account>& account : sm_memory.accounts())
    if (account->offered != 0) arrays.insert(account->use.array);
  double bytes = 0;
  for (const std::uint32_t array : arrays)
    bytes += array < launch.regions.size() && is_device_memory(launch.regions[array].space)
                 ? static_cast<double>(launch.regions[array].bytes)
                 : HUGE_VAL;
  return bytes;
}

// The order of the blocks' accesses decides little of DRAM's traffic if L2 holds all of the data, or none of it for
// long enough.
bool dram_ignores_order(const TimedSample& timed) {
  const Totals& totals = timed.totals;
  const double bytes = bytes_of_arrays(totals.launch, timed.sm_memory);
  const auto l2_size = static_cast<double>(timed.gpu.l2.size);
  if (stays_in_l2(bytes, timed.gpu)) return true;
  double written = 0, dirtied = 0, hits = totals.flows[Flow::l2_hits];
  for (const SiteTotals& site : totals.sites) {
    if (site.site.op != Op::load) written += site.counts[Count::l2];
    dirtied += site.counts[Count::dirtied];
  }
  // A small table that all the blocks read stays in L2 beside any stream.
  for (const std::unique_ptr<Account>& account : timed.sm_memory.accounts())
    if (const std::uint32_t array = account->use.array;
        timed.sample.shared[array] && array < totals.launch.regions.size() &&
        static_cast<double>(totals.launch.regions[array].bytes) <= stray_hits * l2_size)
      hits -= static_cast<double>(account->l2.sectors());
  const bool never_hits = hits <= stray_hits * totals.flows[Flow::l2_reads] && dirtied >= (1 - stray_hits) * written;
  const bool used_once = std::max(totals.flows[Flow::dram_reads], dirtied) * sector_bytes <= refetched * bytes;
  const bool out_of_reach = bytes >= beyond_l2 * l2_size && dirtied <= stray_hits * dram_sectors(totals);
  return (never_hits && (used_once || out_of_reach) && std::isfinite(bytes)) ||
         (timed.memory.one_in() == 1 && loads_dram_lightly(totals));
}

}  // namespace

bool stays_in_l2(double bytes, const GpuModel& gpu) {
  return bytes <= safe_l2_share * static_cast<double>(gpu.l2.size);
}

bool loads_dram_lightly(const Totals& totals) {
  return totals.busy[Busy::dram] <= light_dram_load * running_cycles(totals);
}

bool may_sieve(const KernelTrace& trace, const Sample& sample, const GpuModel& gpu, CacheState cache) {
  const std::vector<Region>& regions = trace.info().regions;
  double bytes = 0;
  for (const Region& region : regions) bytes += is_device_memory(region.space) ? static_cast<double>(region.bytes) : 0;
  // Whether data of about L2's size is still there hangs on the very sets that its lines fall in.
  const double sizes = bytes / static_cast<double>(std::max<std::uint64_t>(gpu.l2.size, 1));
  if (cache == CacheState::warm && sizes > safe_l2_share && sizes < beyond_l2) return false;
  // Behind a sieve no SM keeps its own distance from L2, and in a short launch the farthest one decides.
  if (!sample.trial && sizes < beyond_l2) return false;
  for (std::size_t array = 0; array < sample.shared.size(); ++array)
    if (most_unshifted * static_cast<double>(trace.info().grid.count()) <
            static_cast<double>(sample.plan.unshifted_followers(array)) &&
        (array == regions.size() || regions[array].bytes > small_array))
      return false;
  return std::ranges::none_of(trace.program()->sites,
                              [](const Site& site) { return site.op == Op::atomic && site.space != Space::shared; });
}

// The blocks' mean end is moved by how the first wave spreads out, and the last end by chance. Another pace moves both.
TrialVerdict verdict_of(const Totals& whole, const Totals& ganged) {
  const auto [low, high] = std::minmax({ganged.busy[Busy::until_mean_end] / whole.busy[Busy::until_mean_end] - 1,
                                        running_cycles(ganged) / running_cycles(whole) - 1});
  // A sieve counts small arrays only roughly, and write-backs may only just have begun.
  constexpr double few_sectors = 1000;
  const double dram_slack = most_trial_dram_error * (dram_sectors(whole) + whole.flows[Flow::l2_writes]) + few_sectors;
  if (high < -most_trial_time_error || std::abs(dram_sectors(ganged) - dram_sectors(whole)) > dram_slack)
    return TrialVerdict::differs;
  if (low <= most_trial_time_error) return TrialVerdict::agrees;
  const double dram_error = std::abs(ganged.busy[Busy::dram] - whole.busy[Busy::dram]);
  return dram_error <= most_trial_time_error * whole.busy[Busy::dram] ? TrialVerdict::slower : TrialVerdict::differs;
}

bool thrashes_l2(const LaunchInfo& launch, const MemorySystem& memory, const SmMemory& sm_memory, const GpuModel& gpu,
                 Tick elapsed) {
  if (memory.dram().busy() <= light_dram_load * cycles_of(elapsed)) return false;
  const double bytes = bytes_of_arrays(launch, sm_memory);
  return bytes < beyond_l2 * static_cast<double>(gpu.l2.size) &&
         static_cast<double>(memory.dram().bytes_read().count()) > 2 * bytes;
}

bool sample_holds(const TimedSample& timed, TrialVerdict trial) {
  const bool at_dram_bound = timed.totals.busy[Busy::dram] >= saturated * running_cycles(timed.totals);
  if (trial == TrialVerdict::differs || (trial == TrialVerdict::slower && !at_dram_bound)) return false;
  if (!sieve_was_fair(timed) || !followers_kept_step(timed) || hangs_on_merged_stores(timed.totals)) return false;
  return timed.sample.trial.has_value() || (l2_is_lightly_loaded(timed) && dram_ignores_order(timed));
}

}  // namespace warpcast
