// When each instruction of a segment lets the next one issue: as the compiler wrote it down, or as it would.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "sim/schedule/costs.hpp"

namespace warpcast {

// A place on a warp's scoreboard: a dependence counter of machine code, or else a register that is filled late.
using ScoreSlot = std::uint32_t;
inline constexpr ScoreSlot no_slot = 0xFFFFFFFF;
inline constexpr ScoreSlot dependence_counters = 6;
using RegisterSlots = std::unordered_map<Register, ScoreSlot>;

struct Pace {
  Cost cost;
  Tick busy;   // the scheduler issues nothing else
  Tick stall;  // this warp does not
  std::vector<ScoreSlot> awaits, fills;
  ScoreSlot frees = no_slot;  // once its sources are read
};

// Whether the program's control bits were made for this GPU.
[[nodiscard]] bool is_native(const Program& program, const GpuModel& gpu);

[[nodiscard]] std::vector<Pace> encoded_paces(const Segment& segment, const GpuModel& gpu);
// `slots` has every register that an instruction of variable latency writes.
[[nodiscard]] std::vector<Pace> derived_paces(const Segment& segment, const GpuModel& gpu, const RegisterSlots& slots);

}  // namespace warpcast
