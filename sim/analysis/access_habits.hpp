// What each memory instruction of a kernel does in its first and last block: which site it is, and whether it repeats.
#pragma once

#include <map>

#include "sim/analysis/code_edits.hpp"

namespace warpcast {

struct AccessHabit {
  SiteId site = 0;
  std::uint64_t runs = 0;
  // Runs on the very addresses of its site's last one, where a register could have held the value meanwhile.
  std::uint64_t repeats = 0;
};

using AccessHabits = std::map<InstructionPlace, AccessHabit>;

// Counts one chunk of one warp.
void note_habits(const Program& program, const WarpTrace& warp, const LaunchInfo& launch, AccessHabits& habits);

}  // namespace warpcast
