// The way that an access takes through a GPU's caches.
#pragma once

#include <cstdint>

#include "models/gpu_model.hpp"
#include "traces/record/program.hpp"

namespace warpcast {

struct Route {
  enum class Cache : std::uint8_t { none, l1, texture };  // `texture` only where that is a cache of its own
  enum class Keep : std::uint8_t { normal, evict_first, never };

  Cache cache = Cache::none;
  Keep keep = Keep::normal;
  bool texture_unit = false;  // takes the texture unit's time and latency, not the load-store unit's
  bool l2 = true;             // false: straight to DRAM
};

// A streaming access leaves L2 first as well as L1, unless it says otherwise.
[[nodiscard]] inline Retention retention_of(const Instruction& instruction) {
  const bool streams = instruction.hint == CacheHint::streaming && instruction.retention == Retention::normal;
  return streams ? Retention::evict_first : instruction.retention;
}

// For global, local, texture and surface accesses.
[[nodiscard]] Route route_of(Space space, Op op, const Instruction& instruction, const GpuModel& gpu);

}  // namespace warpcast
