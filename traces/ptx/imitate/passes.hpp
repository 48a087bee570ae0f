// The steps that imitate ptxas. Each takes tidy code and leaves it tidy.
#pragma once

#include <cstdint>

#include "traces/case/case.hpp"
#include "traces/ptx/normalise/passes.hpp"

namespace warpcast::ptx {

// In SSA form.
void simplify(Code& code);
void remove_dead_code(Code& code);
void contract_narrow_products(Code& code);
void hoist_invariants(Code& code);
void sink_to_uses(Code& code);
// An unrolled loop leaves an offset for each turn. Where they would crowd the registers, each use gets its own.
void recompute_offsets(Code& code);
// Rather than keep a pointer parameter in registers, each conditional block that indexes it loads it again.
void reload_pointers(Code& code);
bool reuse_loaded_values(Code& code);
void merge_accesses(Code& code);

// Outside SSA form. The last two go by Node::cost, which the first sets.
void estimate_costs(Code& code);
void convert_branches(Code& code);
bool unroll_loops(Code& code);

// Sets Node::meets.
void find_divergent_exchanges(Code& code);
void combine_warp_atomics(Code& code);

// Fills in Node::machine.
void select_instructions(Code& code);
// Gives the accesses among them what they ask of L2, and what a sketch knows of them.
void apply_hints(Code& code, const Module& module, std::vector<std::string>& notes);

// Adds local accesses worth the bytes that ptxas reports, and room for them.
void add_spills(Code& code, const KernelResources& resources, std::uint32_t& local_bytes);

// Schedules within `free_registers`, and writes the body, blocks, tracing and program of `lowered`. Returns the most
// registers that are alive at once.
std::uint32_t emit(Code code, const Module& module, std::uint32_t free_registers, LoweredKernel& lowered);

}  // namespace warpcast::ptx
