// Walking a trace's accesses outside the simulator, and what the rules make of one.
#pragma once

#include <functional>

#include "sim/analysis/explain.hpp"
#include "sim/core/totals.hpp"
#include "sim/rules/arrays.hpp"
#include "sim/rules/banks.hpp"
#include "sim/rules/footprint.hpp"

namespace warpcast {

// Calls visit(access, instruction, position) for every access, barriers and idle ones included. `position` indexes
// the warp's segments.
template <class Warp, class Visit>
void for_each_traced(const Program& program, Warp& warp, Visit&& visit) {
  std::size_t at = 0;
  for (std::size_t position = 0; position < warp.segments.size(); ++position) {
    for (const Instruction& instruction : program.segments[warp.segments[position]].instructions) {
      bool more = instruction.unit == Unit::memory || instruction.unit == Unit::barrier;
      for (; more && at < warp.accesses.size(); ++at) {
        more = instruction.unit == Unit::memory && (warp.accesses[at].flags & Access::continued) != 0;
        visit(warp.accesses[at], instruction, position);
      }
    }
  }
}

// Calls visit(access, instruction) for each memory access with an active lane.
template <class Warp, class Visit>
void for_each_access(const Program& program, Warp& warp, Visit&& visit) {
  for_each_traced(program, warp, [&](auto& access, const Instruction& instruction, std::size_t /*position*/) {
    if (instruction.unit == Unit::memory && access.active != 0) visit(access, instruction);
  });
}

// Rewinds, then calls visit(launch, trace) for each launch until it returns false.
void for_each_launch(Workload& workload, const std::function<bool(std::uint64_t, KernelTrace&)>& visit);

// Pulls the whole block, and calls visit(program, warp number, chunk) for each chunk of each warp.
void for_each_chunk(KernelTrace& trace, std::uint64_t block,
                    const std::function<void(const Program&, std::uint32_t, const WarpTrace&)>& visit);

// A copy that outlives the chunk. Its block and warp are left to the caller.
[[nodiscard]] CapturedAccess capture(const Access& access, const Instruction& instruction, const WarpTrace& warp,
                                     const Program& program, const LaunchInfo& launch);

// For any form but `texels`.
[[nodiscard]] LaneAddresses lanes_of(const CapturedAccess& captured);
// For global, local, texture and surface accesses.
[[nodiscard]] Footprint footprint_of(const CapturedAccess& captured, const GpuModel& gpu);

}  // namespace warpcast
