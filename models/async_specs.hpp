// The units that work beside the warps. models/async_fields.hpp says what each value means.
#pragma once

#include <cstdint>
#include <vector>

namespace warpcast {

struct WarpgroupSpec {
  bool present = false;
  double macs = 0, latency = 0, least_interval = 0, register_share = 0;
  std::uint32_t queue_depth = 0;
};

struct PowerSpec {
  double tensor_onset = 0, free_load = 0, clock_loss = 0, fill_load = 0, bf16_load = 0;
};

struct CopyEngineSpec {
  bool present = false;
  double latency = 0, interval = 0, line_interval = 0;
};

struct ClusterSpec {
  bool present = false;
  std::vector<std::uint64_t> groups;
  double latency = 0, sector_interval = 0, line_interval = 0, atomic_interval = 0;
  double barrier_latency = 0, launch_latency = 0;
};

}  // namespace warpcast
