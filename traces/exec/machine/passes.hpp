// What is done with a kernel once it is in static single assignment.
#pragma once

#include "traces/exec/machine/lifter.hpp"

namespace warpcast::exec::machine {

// Marks the blocks of the loops in which one more turn could only differ through what another thread writes.
void find_spin_waits(Lifted& lifted, const Blocks& blocks, kernel::Outline& outline);

// Nodes for the effects, and for the terms that they need. `pointer_offsets` are in the parameter space.
[[nodiscard]] Graph emit_graph(Lifted& lifted, const Blocks& blocks, std::span<const Word> pointer_offsets, Isa isa);

}  // namespace warpcast::exec::machine
