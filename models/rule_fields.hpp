// The key, range and meaning of every value in models/rule_specs.hpp.
#pragma once

#include <array>
#include <string_view>

#include "models/rule_specs.hpp"

namespace warpcast {

// The spelling of each choice in model files, in the order of its enumeration.
constexpr std::array<std::string_view, 6> choice_names(Coalescing /*kind*/) {
  return {"strict-half-warps", "shrinking-segments", "lines", "segments", "lane-groups", "sectors"};
}
constexpr std::array<std::string_view, 4> choice_names(Banking /*kind*/) {
  return {"one-broadcast", "multicast", "double-wide", "paired"};
}
constexpr std::array<std::string_view, 3> choice_names(L1Use /*kind*/) { return {"never", "on-request", "always"}; }
constexpr std::array<std::string_view, 4> choice_names(Tiling /*kind*/) {
  return {"rows", "rotated-sectors", "stacked-sectors", "tall-byte-sectors"};
}

// Calls visit(key, value, least, most, meaning), as visit_timing_fields() does. A choice has no range.
template <class Model, class Visit>
void visit_rule_fields(Model& gpu, Visit&& visit) {
  visit("coalescer.rule", gpu.coalescer.rule, 0, 0, "How a warp's addresses become transactions");
  visit("coalescer.tag_banks", gpu.coalescer.tag_banks, 1, 8, "Lines that L1 looks up in one pass");
  visit("coalescer.tag_hash_low", gpu.coalescer.tag_hash_low, 0, 4294967295,
        "The bits of a line's number whose parity is the low bit of its tag bank");
  visit("coalescer.tag_hash_high", gpu.coalescer.tag_hash_high, 0, 4294967295, "The same for the next bit");
  visit("banks.rule", gpu.banks.rule, 0, 0, "Which lanes one pass through the shared-memory banks can serve");
  visit("banks.count", gpu.banks.count, 8, 64, "Shared-memory banks");
  visit("banks.word", gpu.banks.word, 4, 8, "Consecutive bytes in one bank; 8 only with double-wide banks");
  visit("paths.global_in_l2", gpu.paths.global_in_l2, 0, 1, "L2 holds global and local data, not just textures");
  visit("paths.global_in_l1", gpu.paths.global_in_l1, 0, 0, "When L1 holds global loads; ld.ca is a request");
  visit("paths.local_in_l1", gpu.paths.local_in_l1, 0, 1, "L1 holds local memory");
  visit("paths.read_only_as_texture", gpu.paths.read_only_as_texture, 0, 1,
        "Read-only loads go through the texture unit and its cache");
  visit("paths.loads_in_texture_unit", gpu.paths.loads_in_texture_unit, 0, 1,
        "Every global and local access takes the texture unit's time");
  visit("paths.surfaces_as_texture", gpu.paths.surfaces_as_texture, 0, 1,
        "Surfaces go through the texture unit; otherwise they go as global accesses do");
  visit("has.global_atomics", gpu.has.global_atomics, 0, 1,
        "The GPU has atomics on global memory. A report names any use of what it lacks");
  visit("has.shared_atomics", gpu.has.shared_atomics, 0, 1, "It has atomics on shared memory");
  visit("has.float_atomics", gpu.has.float_atomics, 0, 1, "It has atomics that add floats");
  visit("has.doubles", gpu.has.doubles, 0, 1, "It has arithmetic on doubles");
  visit("has.halves", gpu.has.halves, 0, 1, "It has arithmetic on 16-bit floats");
  visit("has.surfaces", gpu.has.surfaces, 0, 1, "It has surface loads and stores");
  visit("has.shuffles", gpu.has.shuffles, 0, 1, "It has warp shuffles");
  visit("has.sleep", gpu.has.sleep, 0, 1, "It has nanosleep");
  visit("has.matrix_loads", gpu.has.matrix_loads, 0, 1, "It has ldmatrix");
  visit("has.matrix_stores", gpu.has.matrix_stores, 0, 1, "It has stmatrix");
  visit("has.async_copies", gpu.has.async_copies, 0, 1, "It has cp.async");
  visit("layout.tiling", gpu.layout.tiling, 0, 0, "How sectors lie in a 64-byte-wide tile (GOB) of a CUDA array");
  visit("layout.gobs_per_block", gpu.layout.gobs_per_block, 1, 32, "Most tiles stacked in a block of a CUDA array");
  visit("layout.block_side", gpu.layout.block_side, 0, 64,
        "B of the textbook model: arrays lie in B by B blocks and a miss brings a whole one; 0 for the real layout");
}

}  // namespace warpcast
