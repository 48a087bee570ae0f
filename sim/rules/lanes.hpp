// Branch-free helpers over the 32 lanes of a warp, shared by the rules.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "traces/record/trace.hpp"

namespace warpcast {

using LaneKeys = std::array<std::uint32_t, warp_size>;
using FourKeys = std::uint32_t __attribute__((vector_size(16)));

inline constexpr unsigned word_bytes = 4, half_warp = warp_size / 2;
inline constexpr std::uint32_t idle_key = 0xFFFFFFFF;
inline constexpr LaneKeys lane_bits = [] {
  LaneKeys bits{};
  for (unsigned n = 0; n < warp_size; ++n) bits[n] = 1U << n;
  return bits;
}();

[[nodiscard]] constexpr unsigned count_of(std::uint64_t bits) { return static_cast<unsigned>(std::popcount(bits)); }
[[nodiscard]] constexpr unsigned lowest_of(std::uint64_t bits) { return static_cast<unsigned>(std::countr_zero(bits)); }
[[nodiscard]] constexpr LaneMask lane_run(unsigned first, unsigned count) {
  return static_cast<LaneMask>(((std::uint64_t{1} << count) - 1) << first);
}

// Calls visit(n) for each set bit, from the lowest.
template <class Visit>
inline void for_each_bit(std::uint32_t bits, Visit&& visit) {
  for (; bits != 0; bits &= bits - 1) visit(lowest_of(bits));
}

// Calls visit(lanes) for each aligned run of `size` lanes that has an active one.
template <class Visit>
inline void for_each_group(LaneMask active, unsigned size, Visit&& visit) {
  for (unsigned first = 0; first < warp_size; first += size) {
    if (const LaneMask lanes = active & lane_run(first, size); lanes != 0) visit(lanes);
  }
}

[[nodiscard]] inline unsigned count_groups(LaneMask active, unsigned size) {
  if (active == all_lanes) return warp_size >> lowest_of(size);
  unsigned groups = 0;
  for_each_group(active, size, [&](LaneMask /*lanes*/) { ++groups; });
  return groups;
}

// Each lane's address in units of 2^shift bytes, or idle_key. Addresses 2^31 units apart count as equal.
[[nodiscard]] inline LaneKeys keys_of(const LaneAddresses& lanes, LaneMask active, unsigned shift) {
  LaneKeys keys;
  for (unsigned n = 0; n < warp_size; ++n) {
    keys[n] = (static_cast<std::uint32_t>(lanes[n] >> shift) & (idle_key >> 1)) |
              ((active & lane_bits[n]) != 0 ? 0 : idle_key);
  }
  return keys;
}

inline void mark_idle(LaneKeys& keys, LaneMask active) {
  if (active == all_lanes) return;
  for (unsigned n = 0; n < warp_size; ++n) keys[n] |= (active & lane_bits[n]) != 0 ? 0 : idle_key;
}

// The lanes whose key is not idle_key, and is that of no earlier lane in the same aligned run of Group lanes.
// Comparing all pairs, four at a time, beats hashing and sorting at this size.
template <unsigned Group>
[[nodiscard]] inline LaneMask first_lanes(const std::uint32_t* keys) {
  static_assert(Group >= 4 && Group <= warp_size);
  FourKeys firsts{};
#pragma GCC unroll 8
  for (unsigned base = 0; base < warp_size; base += 4) {
    FourKeys own;
    std::memcpy(&own, keys + base, sizeof own);
    const FourKeys lane = FourKeys{0, 1, 2, 3} + base;
    auto repeated = own == idle_key;
#pragma GCC unroll 32
    for (unsigned earlier = base / Group * Group; earlier < base + 3; ++earlier) {
      repeated |= (own == keys[earlier]) & (lane > earlier);
    }
    firsts |= ~reinterpret_cast<FourKeys>(repeated) & (FourKeys{1, 2, 4, 8} << base);
  }
  return firsts[0] | firsts[1] | firsts[2] | firsts[3];
}

// The same for a group size that is a power of two.
[[nodiscard]] LaneMask first_lanes(const std::uint32_t* keys, unsigned group);

}  // namespace warpcast
