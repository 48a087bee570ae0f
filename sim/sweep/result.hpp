// What a sweep found: the one result that text, CSV, JSON and HTML render.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace warpcast {

// One case at one point.
struct SweepRow {
  std::uint64_t point = 0;          // its number in the whole sweep, from 0; the last axis changes fastest
  std::uint32_t case_index = 0;     // among the cases at that point
  std::vector<std::string> values;  // beside Sweep::axes
  std::string name;                 // of the case
  std::string error;                // why there is no prediction; empty if there is one

  double time_us = 0;
  std::uint64_t cycles = 0, warp_instructions = 0;
  std::string limiter;
  bool sampled = false;
  std::uint32_t registers = 0, warps_per_sm = 0;
  std::map<std::string, double> counters;
  std::vector<std::string> notes;
  std::vector<std::string> hazards;  // the kinds of finding that make its results wrong, whatever its time
  std::vector<std::string> unmet;    // the conditions of the expectations that fail

  std::optional<double> measured_us;
  std::string measure_error;

  [[nodiscard]] bool ok() const { return error.empty(); }
  [[nodiscard]] bool is_sound() const { return hazards.empty() && unmet.empty(); }
  [[nodiscard]] std::optional<double> error_percent() const;  // of the prediction against the measurement
};

// Part `index` of `count`, from 1: every count-th point.
struct Shard {
  std::uint64_t index = 1, count = 1;

  [[nodiscard]] bool has(std::uint64_t point) const { return point % count == index - 1; }
};

struct Sweep {
  std::string id;  // the same for every shard of one sweep, on any machine
  std::string input;
  std::string gpu;  // empty where an axis chooses it
  std::vector<std::string> axes;
  std::uint64_t points = 0, excluded = 0;  // of all shards: those that --where kept, and those that it did not
  Shard shard;
  bool measured = false;
  std::string standing;        // which of its models were checked on hardware
  std::vector<SweepRow> rows;  // fastest first; then those that are not sound, and then the failed ones

  void rank();
  // From 1. A failed row has none, and neither has any row if none is sound, since none is then the best.
  [[nodiscard]] std::optional<std::uint64_t> rank_of(const SweepRow& row) const;  // of one of `rows`
};

struct SweepPart {
  std::string origin;  // for messages
  Sweep sweep;
};

}  // namespace warpcast
