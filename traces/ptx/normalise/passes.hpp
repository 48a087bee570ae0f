// The steps that bring a kernel to a plain form. Each takes tidy code and leaves it tidy.
#pragma once

#include <cstdint>

#include "traces/ptx/normalise/code.hpp"

namespace warpcast::ptx {

// Turns the parameters of inlined calls into registers, or into local memory if their address is taken.
void promote_parameters(Code& code, LoweredKernel& lowered);
// Turns the local frame into registers if all its addresses are constant. Returns whether it did.
bool promote_locals(Code& code);
// Turns each local access at a computed address into a guarded one for every place that it could name.
void expand_local_indexing(Code& code, std::uint32_t frame_bytes);

// Gives each register one writer, and back. Leaving leaves only the copies that a register allocator could not avoid.
void enter_ssa(Code& code);
void leave_ssa(Code& code);

// Turns wmma into the loads, stores and mma that it stands for.
void expand_warp_matrices(Code& code);
// Turns f32x2 arithmetic into that of its halves, which takes the FMA pipe as long.
void expand_float_pairs(Code& code);
// wgmma adds to the registers that it writes. This repeats them as its last operand, where they are read.
void name_old_sums(Code& code);

// Sets Block::spins. Around a lock it also splits blocks, which tidy() would join again.
void find_spin_waits(Code& code);

}  // namespace warpcast::ptx
