#include "sim/sampling/dram_forecast.hpp"

#include <cmath>
#include <queue>

#include "sim/memory/crossbar.hpp"
#include "sim/memory/l2.hpp"

namespace warpcast {
namespace {

// For so long, blocks that start together keep in step, since whoever misses first is held up.
constexpr double cycles_in_step = 5000;
constexpr unsigned finest_sieve_bits = 8;
constexpr std::uint64_t fewest_sieved_lines = 128;

class CountingDram final : public Backing {
 public:
  Delay read(Tick /*now*/, LineId /*line*/, Bytes bytes) override {
    traffic.reads += static_cast<double>(bytes.sectors());
    return {};
  }
  Delay write(Tick /*now*/, LineId /*line*/, Bytes bytes, Bytes filled, unsigned /*row_turn*/) override {
    traffic.add({static_cast<double>(filled.sectors()), static_cast<double>(bytes.sectors())}, 1);
    return {};
  }
  unsigned note_written(Tick /*now*/, LineId /*line*/) override { return 0; }

  DramTraffic traffic;
};

}  // namespace

// Each block takes the place that is free first.
LineOrder::LineOrder(const Stock& stock, const GpuModel& gpu, const Occupancy& occupancy, double spread)
    : stock_(stock), asked_(stock.uses.size()) {
  using Place = std::pair<double, std::uint32_t>;
  std::priority_queue<Place, std::vector<Place>, std::greater<>> places;
  for (std::uint32_t place = 0; place < gpu.sm.count * occupancy.blocks_per_sm; ++place) places.emplace(0, place);
  const std::uint64_t first_wave = std::min(places.size(), stock.by_block.size());
  for (std::uint64_t block = 0; block < stock.by_block.size(); ++block) {
    const auto [start, place] = places.top();
    places.pop();
    const double least = static_cast<double>(first_wave) * least_cycles(stock.by_block[block], gpu),
                 drift = spread * scramble(block) * 0x1p-32;
    places.emplace(start + least * (1 + drift), place);
    const std::uint32_t side = side_for(place % gpu.sm.count, gpu);
    for (const LineTouch& touch : stock.touches[block]) {
      const double age = touch.time * least;
      entries_.push_back({&touch, static_cast<float>(start + age + drift * std::max(0.0, age - cycles_in_step)), side});
    }
  }
  for (const Entry& entry : entries_) asked_[entry.touch->use] += entry.touch->sectors.count();
  std::ranges::stable_sort(entries_, {}, &Entry::time);
}

std::vector<LineOrder::Tally> LineOrder::replay(const GpuModel& gpu, Tick start, bool past_l2, LastLevel& l2) const {
  const Tick longest_hit = ticks(gpu.l2.latency + gpu.dram.latency / 4);
  std::vector<Tally> tallies;
  for (const SiteUse& use : stock_.uses) tallies.push_back({{use}});
  for (const Entry& entry : entries_) {
    const LineTouch& touch = *entry.touch;
    Tally& tally = tallies[touch.use];
    const Tick now = start + ticks(entry.time);
    const Caller caller{.now = now, .at = now, .past_l2 = past_l2, .account = &tally.account};
    const LineId line = stock_.sieve.packed(touch.line);
    if (touch.op == Op::load) {
      const Bytes fetched = tally.account.fetched, crossed = tally.account.crossed;
      const Reply reply = l2.read(caller, entry.side, {line, touch.sectors});
      Fates& fates = tally.fates[static_cast<std::size_t>(tally.asked * Brought::phase_count / asked_[touch.use])];
      tally.asked += touch.sectors.count();
      fates[Fate::asked] += touch.sectors.count();
      fates[Fate::crossed] += static_cast<double>(tally.account.crossed.sectors() - crossed.sectors());
      fates[Fate::fetched] += static_cast<double>(tally.account.fetched.sectors() - fetched.sectors());
      if (tally.account.fetched != fetched || reply.done - now > longest_hit)
        fates[Fate::waited] += touch.sectors.count();
    } else if (touch.op == Op::store)
      l2.write(caller, entry.side, {line, touch.words, touch.sectors, touch.sectors});
    else
      l2.update(caller, entry.side, {line, touch.sectors});
  }
  return tallies;
}

DramForecast LineOrder::forecast(const GpuModel& gpu, CacheState cache) const {
  GpuModel part = gpu;
  part.l2.size /= stock_.sieve.one_in();
  // So that a wait for DRAM is all that makes one read take longer than another.
  part.l2.far_latency = part.l2.latency_spread = part.l2.sm_spread = part.l2.loaded_latency = 0;
  part.l2.requests_per_ns = part.l2.bandwidth_gbs = part.l2.write_gbs = part.l2.fabric_gbs = HUGE_VAL;
  CountingDram dram;
  L2 l2(part, dram, stock_.sieve.one_in());
  const bool past_l2 = !l2.present() || !gpu.paths.global_in_l2;
  if (cache == CacheState::dirty && !past_l2) l2.fill_with_writes();
  if (cache == CacheState::warm) replay(gpu, no_time, past_l2, l2);
  const Tick start = ticks(part.dram.latency + gpu.l2.latency + (entries_.empty() ? 0 : entries_.back().time));
  dram.traffic = {};
  const unsigned one_in = stock_.sieve.one_in();
  DramForecast result;
  for (const auto& [account, fates, asked] : replay(gpu, start, past_l2, l2)) {
    const SiteAndArray site{account.use.site, account.use.array};
    result.sites[site].add(
        {static_cast<double>(account.fetched.sectors()), static_cast<double>(account.dirtied.sectors())}, one_in);
    for (std::size_t phase = 0; asked != 0 && phase < fates.size(); ++phase)
      result.reads[site][phase].add(fates[phase], one_in);
  }
  result.traffic.add(dram.traffic, one_in);
  return result;
}

Sieve sieve_for(double lines, double wanted, const GpuModel& gpu) {
  unsigned bits = 0;
  while (bits < finest_sieve_bits && lines > wanted * (1U << bits) &&
         (gpu.l2.size == 0 || gpu.l2.size / line_bytes >> bits >= 2 * fewest_sieved_lines))
    ++bits;
  return Sieve(bits);
}

GpuModel with_l2_share(GpuModel gpu, double share) {
  gpu.l2.size = static_cast<std::uint64_t>(share * static_cast<double>(gpu.l2.size));
  // Lines that are being written in parts are as many as before.
  gpu.l2.partial_share = std::min(1.0, gpu.l2.partial_share / share);
  return gpu;
}

double dram_cycles(double sectors, const GpuModel& gpu) {
  return sectors * sector_bytes / gpu.dram.bandwidth_gbs * gpu.sm.clock_mhz / 1000;
}

}  // namespace warpcast
