// The one result that text, JSON and HTML render.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/code_profile.hpp"
#include "sim/core/stalls.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

enum class Limiter : std::uint8_t { dram, l2, l1, shared, texture, constant, atomic, issue, latency, launch, tensor };

[[nodiscard]] constexpr std::string_view name_of(Limiter limiter) {
  constexpr std::string_view names[] = {"dram",   "l2",    "l1",      "shared", "texture", "constant",
                                        "atomic", "issue", "latency", "launch", "tensor"};
  return names[static_cast<int>(limiter)];
}

struct SiteCost {
  Site site;
  std::string array;  // the region that its first active lane touches, if that has a name
  std::uint32_t width = 0;
  std::uint64_t instructions = 0, active_lanes = 0;
  std::uint64_t transactions = 0, ideal_transactions = 0, bytes_used = 0, bytes_moved = 0;
  std::uint64_t wavefronts = 0, ideal_wavefronts = 0;
  std::optional<double> l1_hit_rate;           // 0 to 1; loads of global, local, texture and surface memory only
  std::uint64_t l2_bytes = 0, dram_bytes = 0;  // read and written
  std::uint64_t partial_sectors = 0;           // stored to only in part
  double cost_share = 0;                       // of the memory system's work, 0 to 1: what ranks the sites
};

// Cycles of a warp for each instruction that it issues.
using Stalls = std::map<Stall, double>;

struct LineTime {
  ProgramLine line;
  std::uint64_t instructions = 0;
  double cost_share = 0;  // of all warps' time, 0 to 1
  Stalls stalls;
};

// The time that one resource alone would take.
struct ResourceUse {
  Limiter resource = Limiter::dram;
  double busy_us = 0;
  double share = 0;  // of the predicted time, 0 to 1
};

struct Occupancy {
  std::uint32_t blocks_per_sm = 0, warps_per_sm = 0, max_warps_per_sm = 0;
  std::string limited_by;  // "warps", "blocks", "registers", "barriers" or "shared memory"
  std::uint64_t carveout_bytes = 0, l1_bytes = 0;
  double waves = 0;
};

// Bytes on the links of the memory chart.
struct Traffic {
  std::uint64_t l2_to_l1 = 0, l1_to_l2 = 0, between_partitions = 0, dram_to_l2 = 0, l2_to_dram = 0;
  std::optional<double> l1_hit_rate, texture_hit_rate, l2_hit_rate;
};

// Arithmetic is counted for whole warps, with a multiply-add as two operations.
struct Roofline {
  double flops = 0;
  std::optional<double> flops_per_byte;  // of DRAM
  double peak_flops_per_s = 0;           // for this mix of types
  double share_of_roof = 0;              // the least time that arithmetic or DRAM allows, over the time taken
};

struct Finding {
  std::string kind, source;
  std::string other_source;  // a hazard's second line
  std::string message;       // how much, and why
  std::string advice;
  std::optional<double> speedup;  // from simulating again with this one cause removed
};

struct Prediction {
  std::string name;
  double time_us = 0;
  std::uint64_t cycles = 0, warp_instructions = 0;
  Limiter limiter = Limiter::launch;
  bool sampled = false;
  bool machine_code = false;  // what was timed; else an imitation of it, made from PTX
  Stalls stalls;
  std::map<PipeKind, double> pipes;  // the share of the time that each is busy
  std::vector<LineTime> lines;
  std::map<std::string, double> counters;  // under Nsight Compute's names
  std::vector<SiteCost> sites;
  std::vector<ResourceUse> resources;
  Traffic traffic;
  Roofline roofline;
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // what was assumed, approximated or sampled

  // Of the launch; in a sequence, of the one that takes longest.
  LaunchInfo launch;
  Occupancy occupancy;
  CodeProfile code;

  // A sequence's steps, each with its name, time, cycles, limiter and instruction count. Empty for a single launch.
  struct Part {
    std::string name;
    double time_us = 0;
    std::uint64_t cycles = 0, warp_instructions = 0;
    Limiter limiter = Limiter::launch;
  };
  std::vector<Part> launches;
  // Of a sequence of several kernels: the sum of each one's `launches`, largest first.
  std::vector<Prediction> kernels;
};

}  // namespace warpcast
