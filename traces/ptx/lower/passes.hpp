// The steps of lowering. Each takes tidy code and leaves it tidy.
#pragma once

#include <cstdint>

#include "traces/ptx/lower/code.hpp"

namespace warpcast::ptx {

// Turns the parameters of inlined calls into registers, or into local memory if their address is taken.
void promote_parameters(Code& code, LoweredKernel& lowered);
// Turns the local frame into registers if all its addresses are constant. Returns whether it did.
bool promote_locals(Code& code);

// Gives each register one writer, and back. Leaving leaves only the copies that a register allocator could not avoid.
void enter_ssa(Code& code);
void leave_ssa(Code& code);

// In SSA form.
void simplify(Code& code);
void remove_dead_code(Code& code);
void hoist_invariants(Code& code);
void sink_to_uses(Code& code);
void reuse_loaded_values(Code& code);
void merge_accesses(Code& code);

// Outside SSA form.
void convert_branches(Code& code);
bool unroll_loops(Code& code);

// Sets Block::spins.
void find_spin_waits(Code& code);

// Fills in Node::machine.
void select_instructions(Code& code);

// Schedules within `free_registers`, and writes the body, blocks, tracing and program of `lowered`. Returns the most
// registers that are alive at once.
std::uint32_t emit(Code code, const Module& module, std::uint32_t free_registers, LoweredKernel& lowered);

}  // namespace warpcast::ptx
