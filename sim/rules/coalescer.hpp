// From a warp's addresses to transactions.
#pragma once

#include "models/rule_specs.hpp"
#include "sim/rules/footprint.hpp"
#include "sim/rules/route.hpp"

namespace warpcast {

// `active` is not 0. Moving every address by a multiple of 256 bytes moves `lines`, and changes nothing else but
// what depends on their tag banks: the tag passes, and the turns of an atomic on several lines.
void coalesce(const LaneAddresses& lanes, LaneMask active, unsigned width, Op op, const Route& route,
              const CoalescerSpec& rules, Footprint& out);

// How many consecutive lanes are coalesced together.
[[nodiscard]] unsigned coalescing_group_size(Coalescing rule, unsigned width);

// Where a byte of a lane's frame lies among the frames of its warp.
[[nodiscard]] constexpr Address interleaved(Address offset, unsigned lane) {
  return offset / 4 * line_bytes + lane * 4 + offset % 4;
}

// The same as coalesce() for offsets in each thread's frame, interleaved word by word. Lines count from the start of
// the warp's frames, which take 32 times the size of one.
void coalesce_local(const LaneAddresses& offsets, LaneMask active, unsigned width, Op op, const Route& route,
                    const CoalescerSpec& rules, Footprint& out);

}  // namespace warpcast
