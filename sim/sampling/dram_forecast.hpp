// What a launch moves to and from DRAM: its sampled lines go through the same sample of L2's sets, with no timing.
#pragma once

#include "sim/memory/interfaces.hpp"
#include "sim/sampling/stock.hpp"

namespace warpcast {

// In sectors.
struct DramTraffic {
  double reads = 0, writes = 0;

  void add(const DramTraffic& other, double weight) {
    reads += weight * other.reads;
    writes += weight * other.writes;
  }
  [[nodiscard]] double sum() const { return reads + writes; }
  [[nodiscard]] double distance_to(const DramTraffic& other) const {
    return std::abs(reads - other.reads) + std::abs(writes - other.writes);
  }
};

// What becomes of the sectors that a site reads from L2.
enum class Fate : std::uint8_t { asked, crossed, waited, fetched, count };  // one that waits may be fetched for another
using Fates = Amounts<Fate>;
using PhasedFates = std::array<Fates, Brought::phase_count>;

struct DramForecast {
  DramTraffic traffic;
  std::map<SiteAndArray, DramTraffic> sites;  // what each fetched, and made dirty
  std::map<SiteAndArray, PhasedFates> reads;

  void add(const DramForecast& other, double weight) {
    traffic.add(other.traffic, weight);
    for (const auto& [site, own] : other.sites) sites[site].add(own, weight);
    for (const auto& [site, own] : other.reads)
      for (std::size_t phase = 0; phase < own.size(); ++phase) reads[site][phase].add(own[phase], weight);
  }
  [[nodiscard]] DramTraffic of_sites() const {
    DramTraffic sum;
    for (const auto& [site, own] : sites) sum.add(own, 1);
    return sum;
  }
};

// A stock's lines as the resident blocks would interleave them.
class LineOrder {
 public:
  // Alike blocks differ by this share in how long they take, and so fall out of step. Keeps the reference to the stock.
  LineOrder(const Stock& stock, const GpuModel& gpu, const Occupancy& occupancy, double spread = 0.03);

  [[nodiscard]] DramForecast forecast(const GpuModel& gpu, CacheState cache) const;

 private:
  struct Entry {
    const LineTouch* touch = nullptr;
    float time = 0;  // in cycles, if no warp waits
    std::uint32_t side = 0;
  };

  struct Tally {
    Account account;
    PhasedFates fates;
    double asked = 0;
  };

  std::vector<Tally> replay(const GpuModel& gpu, Tick start, bool past_l2, LastLevel& l2) const;

  const Stock& stock_;
  std::vector<Entry> entries_;
  std::vector<double> asked_;  // by use
};

// One that leaves about `wanted` of so many lines, and enough of this GPU's L2.
[[nodiscard]] Sieve sieve_for(double lines, double wanted, const GpuModel& gpu);
[[nodiscard]] GpuModel with_l2_share(GpuModel gpu, double share);
[[nodiscard]] double dram_cycles(double sectors, const GpuModel& gpu);

}  // namespace warpcast
