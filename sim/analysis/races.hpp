// `race` and `divergent-barrier`, found by running some blocks of some launches again.
#pragma once

#include <map>
#include <set>

#include "sim/analysis/stale_reads.hpp"

namespace warpcast {

struct Case;

// What the simulation of one launch showed.
struct RaceLead {
  std::set<std::string> written;   // arrays in global memory
  std::set<std::uint64_t> blocks;  // that behave unlike others
  std::uint32_t turn = 0;          // among the launches of its kernel
};

struct RaceSearch {
  std::map<std::uint64_t, RaceLead> leads;  // by launch
  const Case* work = nullptr;               // without its code, stores are taken to agree with one another
  bool each_launch_apart = false;
  bool every_block = false;
  std::function<void(double fraction)> progress;
};

// A launch that could not be checked gets a note.
[[nodiscard]] std::vector<Hazard> find_races(Workload& workload, const RaceSearch& search,
                                             std::vector<std::string>& notes);

}  // namespace warpcast
