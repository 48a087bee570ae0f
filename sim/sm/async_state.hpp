// What the engine keeps of warpgroups, copy engines and clusters. Only a launch that uses one of them has it.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "sim/sm/cluster_places.hpp"
#include "sim/sm/warpgroup_units.hpp"

namespace warpcast {

struct AsyncState {
  static constexpr std::uint32_t warps_a_group = 4;

  struct Warp {
    std::uint32_t products = 0;  // that it has issued
    bool in_group = false;       // the latest of them is not committed
    std::array<Tick, 8> groups;  // when each of the latest ends, youngest first
    Tick bulk_read;              // all its bulk stores have left shared memory
  };

  struct Warpgroup {
    std::uint32_t products = 0;
    std::array<Tick, 64> ends;           // of the latest, by number
    std::vector<std::uint32_t> waiting;  // slots of the warps that came to the next one early

    Tick& end_of(std::uint32_t product) { return ends[product % ends.size()]; }
  };

  struct Cluster {
    std::vector<std::uint32_t> sms;  // by rank
    // Its barrier.
    std::uint32_t live_warps = 0, arrivals = 0;
    std::vector<bool> arrived;
    Tick counted, released;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> waiting;  // each warp's slot, and the instruction
  };

  struct Sm {
    Port copy_engine;
    Port to_others, from_others;
    bool knows_a_map = false;
  };

  WarpgroupUnits tensors;
  std::vector<Warp> warps;
  std::vector<Warpgroup> warpgroups;  // by the slot of their first warp
  std::vector<Sm> sms;
  std::unordered_map<std::uint64_t, Cluster> clusters;  // the resident ones, by number
  ClusterPlaces places;
};

}  // namespace warpcast
