// Tells whether two blocks use their shared and local memory alike.
#pragma once

#include "traces/record/trace.hpp"

namespace warpcast {

[[nodiscard]] inline bool is_blocks_own(Space space) { return space == Space::shared || space == Space::local; }
// A running hash with all that decides what a chunk does there.
[[nodiscard]] std::uint64_t hash_on_chip(std::uint64_t hash, const Program& program,
                                         const std::vector<WarpTrace>& warps);

}  // namespace warpcast
