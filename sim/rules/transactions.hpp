// The transactions of one group of lanes, one by one: each coalescing rule in its plain form.
#pragma once

#include <array>

#include "models/rule_specs.hpp"
#include "sim/rules/route.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

struct Transaction {
  Address address;
  std::uint32_t bytes;
};

struct Transactions {
  std::array<Transaction, 4 * warp_size> list;
  unsigned count = 0;
  unsigned ideal = 0;  // for the same bytes, had they been consecutive and aligned

  [[nodiscard]] const Transaction* begin() const { return list.data(); }
  [[nodiscard]] const Transaction* end() const { return list.data() + count; }
};

// `group` is the active lanes of one coalescing_group_size() run.
[[nodiscard]] Transactions transactions_of(const LaneAddresses& lanes, LaneMask group, unsigned width, Op op,
                                           const Route& route, Coalescing rule);

// Whether a load by this route moves 128-byte lines instead of sectors.
[[nodiscard]] inline bool moves_whole_lines(Op op, const Route& route, Coalescing rule) {
  return (rule == Coalescing::lines || rule == Coalescing::segments) && op == Op::load &&
         route.cache == Route::Cache::l1;
}

[[nodiscard]] inline bool works_by_half_warps(Coalescing rule) {
  return rule == Coalescing::strict_half_warps || rule == Coalescing::shrinking_segments;
}

}  // namespace warpcast
