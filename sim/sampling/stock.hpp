// Counts all that a launch does, with no timing, and keeps a sample of the lines that it asks L2 for.
#pragma once

#include <map>

#include "sim/core/site_use.hpp"
#include "sim/memory/sieve.hpp"
#include "sim/sampling/abridged_trace.hpp"
#include "sim/sampling/needs.hpp"

namespace warpcast {

// The part that can be added up.
struct StockCounts {
  Needs needs;
  std::vector<double> segment_runs;
  std::map<SiteAndArray, Amounts<Count>> sites;
  static constexpr std::size_t address_sets = 256;
  double hottest = 0;  // the atomics on the busiest of so many sets of addresses
  bool has_local = false;

  void add(const StockCounts& other, double weight);
  [[nodiscard]] bool spreads_atomics() const { return hottest * address_sets <= 2 * needs[Need::atomics]; }
};

struct LineTouch {
  LineId line{};
  float time = 0;  // as a share of its block's life
  std::uint32_t use = 0, words = 0;
  Sectors sectors;
  Op op = Op::load;
};

struct Stock {
  StockCounts counts;
  std::vector<Needs> by_block;
  Sieve sieve;
  std::vector<std::vector<LineTouch>> touches;  // by block: those that pass the sieve
  std::vector<SiteUse> uses;
};

struct Stocktaking {
  KernelTrace& trace;    // concurrent()
  const Census* census;  // with one, only each kind's model runs
  const GpuModel& gpu;
  const Occupancy& occupancy;
  Sieve sieve;
  const SimulationOptions& options;
  Opener open_model;
};

// Throws what the first faulty block does.
[[nodiscard]] Stock take_stock(const Stocktaking& setting);
[[nodiscard]] Needs needs_of_block(BlockStream& stream, const Stocktaking& setting);

}  // namespace warpcast
