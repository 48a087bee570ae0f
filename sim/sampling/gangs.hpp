// Puts blocks of one kind that start at about the same time into gangs.
#pragma once

#include "sim/core/block_plan.hpp"
#include "sim/sampling/census.hpp"

namespace warpcast {

struct GangShape {
  std::uint32_t sms = 0, timed_sms = 0, blocks_per_sm = 0;
  std::size_t arrays = 0;  // the unnamed one included
};

// A row of `timed_sms` full gangs holds one block for each SM. A block that finds too few of its kind near it in the
// grid goes in a smaller gang, which takes a place all the same.
[[nodiscard]] BlockPlan form_gangs(const Census& census, BlockRange blocks, const GangShape& shape);

}  // namespace warpcast
